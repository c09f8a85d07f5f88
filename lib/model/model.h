/* The inside of a model, shared by the files that make it up: model.c (its life and status),
 * learn.c (input), query.c (reading), refit.c and save.c. */
#ifndef SAEW_MODEL_H
#define SAEW_MODEL_H

#include "ensemble/peaks.h"
#include "features/stage.h"
#include "model/host.h"
#include "model/loss_monitor.h"
#include "model/options.h"
#include "saew/affine.h"

/* The numbers are part of the save format. */
enum input {
    INPUT_NONE,
    INPUT_GRADIENTS,
    INPUT_EXAMPLES,
};

/* Whatever learns: `row_learner` for examples, and otherwise `affine`. */
struct engine {
    enum input input;
    struct affine affine;
    struct row_learner *row_learner;
};

struct counters {
    uint64_t step, first_version;
    uint64_t gradients, stale, last_lag, largest_lag;
    uint64_t ignored; /* gradients from before `first_version` */
    double lag_sum;
    double loss_sum, loss_weight;
    double recent_sum, recent_weight; /* the same, fading with each example */
    struct peaks row_weights;
    struct loss_monitor monitor;
};

/* What a prepare call leaves for the commit. */
struct pending {
    enum {
        PENDING_NOTHING,
        PENDING_GRADIENT,
        PENDING_EXAMPLES,
        PENDING_REFIT
    } kind;
    size_t slots_before;
    struct engine engine; /* if this first input needs another than the model has */
    struct learner_gradient gradient;
    double intercept, loss_sum;
    bool too_old;
    struct row_batch rows;
    size_t rows_done;
    bool begun; /* the commit has */
    const void *refit;
    size_t refit_size;
};

/* The estimate as callers see it, kept until the model next learns. */
struct published {
    bool current;
    size_t size;
    double intercept;
    struct block entry;
    struct block key, value; /* the same, as a saew_vector's arrays */
    struct map places;       /* from a slot to its entry; built when first needed */
};

struct saew_model {
    struct settings settings;
    struct model_limits limits;
    struct map table;
    struct engine engine;
    uint32_t schedule_layout;
    struct counters counters;
    struct block schema;
    size_t schema_length;

    struct pending pending;
    struct stage stage, query_stage; /* a query may come between the slices of a commit */
    struct block margin;
    struct published published;
    struct block point_slot, point_value, point_name;
};

/* A model with no settings and no engine yet, or NULL with no memory. */
saew_model *model_blank(void);

/* Gives it the engine that waits for the first input. Returns false with no memory. */
bool model_start(saew_model *model);

/* Returns false with no memory. The engine is to be freed either way. */
bool engine_init(struct engine *engine, const struct settings *settings, enum input input,
                 bool intercept);
struct sparse engine_estimate(struct engine *engine, double *intercept);
void engine_free(struct engine *engine);

/* Gives back scratch space that one unusually large call left behind. */
void model_trim(saew_model *model);

#endif
