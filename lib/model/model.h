/* The inside of a model, shared by the files that make it up: model.c (its life and status),
 * learn.c (input), classes.c, query.c (reading), refit.c and save.c. */
#ifndef SAEW_MODEL_H
#define SAEW_MODEL_H

#include "ensemble/multiclass.h"
#include "ensemble/peaks.h"
#include "features/cross_set.h"
#include "features/evictor.h"
#include "features/stage.h"
#include "model/host.h"
#include "model/late/waiting.h"
#include "model/loss_monitor.h"
#include "model/options.h"
#include "model/running_constant.h"
#include "saew/affine.h"

/* The numbers are part of the save format. */
enum input {
    INPUT_NONE,
    INPUT_GRADIENTS,
    INPUT_EXAMPLES,
};

/* Whatever learns: `row_learner` for examples or many classes, and otherwise `affine`. */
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
    struct peaks row_weights;
    struct loss_monitor monitor;
    struct running_constant constant;
};

/* What a prepare call leaves for the commit. */
struct pending {
    enum {
        PENDING_NOTHING,
        PENDING_GRADIENT,
        PENDING_EXAMPLES,
        PENDING_REFIT,
        PENDING_EVICTIONS, /* the input is learned */
    } kind;
    size_t slots_before;
    size_t usable;        /* bytes of the budget */
    struct engine engine; /* if this first input needs another than the model has */
    struct learner_gradient gradient;
    double intercept, loss_sum;
    const double *class_intercept; /* of a gradient, with `class_count` items */
    size_t class_count;
    bool too_old, count_only;
    struct row_batch rows;
    const double *served; /* the rows' margins when they were observed, or NULL */
    size_t rows_done;
    bool begun; /* the commit has */
    const void *refit;
    size_t refit_size;
    size_t cross_count; /* in `new_crosses` */
};

/* The estimate as callers see it, kept until the model next learns. */
struct published {
    bool current, detailed;
    size_t size;
    struct block intercept, output_size; /* by output */
    struct block entry;
    struct block key, value; /* the same, as a saew_vector's arrays */
    struct block detail;     /* as detail_compute leaves it, if `detailed` */
    struct map places;       /* from an output and a slot to the entry; built when first needed */
};

struct saew_model {
    struct settings settings;
    struct model_limits limits;
    struct map table;
    struct map classes;
    size_t class_count; /* without those of pending input */
    struct evictor evictor;
    struct cross_set crosses;
    struct engine engine;
    uint32_t schedule_layout;
    struct counters counters;
    struct block schema;
    size_t schema_length;
    struct waiting waiting;

    struct pending pending;
    struct stage stage, query_stage; /* a query may come between the slices of a commit */
    struct crossed_rows crossed, query_crossed;
    struct block new_crosses, own_refit; /* of the pending refit */
    struct block factor_key;
    struct block margin;
    struct block row_weight;  /* of the pending rows, under a negative rate */
    struct block class_place; /* of the pending rows or gradient, as doubles */
    struct block class_name;
    struct published published;
    struct block point_slot, point_value, point_name;
};

static inline size_t model_budget(const saew_model *model)
{
    const size_t own = model->settings.max_memory;
    return own && own < model->limits.memory ? own : model->limits.memory;
}

/* A model with no settings and no engine yet, or NULL with no memory. */
saew_model *model_blank(void);

/* Gives it the engine that waits for the first input. Returns false with no memory. */
bool model_start(saew_model *model);

/* Gives it a new engine, whose outputs start as `warm` says. Returns false with no memory. */
bool model_start_from(saew_model *model, const struct settings *warm);

/* Returns false with no memory. The engine is to be freed either way. */
bool engine_init(struct engine *engine, const struct settings *settings, enum input input,
                 bool intercept);
void engine_free(struct engine *engine);

#define NO_OFFSET_RULE "offset is not for the multinomial loss: it would move all classes alike"

/* An output has weights and an intercept. There is one for each class, or else just one. */
static inline size_t model_outputs(const saew_model *model)
{
    return model_has_classes(model) ? model->class_count : 1;
}

struct sparse model_output_estimate(saew_model *model, size_t output, double *intercept);

/* The margins behind saew_model_predict_with, of a model with one output. */
int model_margins(saew_model *model, const saew_matrix *x, const double *offset, double *margin,
                  saew_error *error);

/* Each enters new classes in the model's map, and fills `class_place`. */
int classes_stage_labels(saew_model *model, const saew_examples *examples,
                         const saew_extras *extras, saew_error *error);
int classes_stage_list(saew_model *model, const saew_classes *classes, saew_error *error);

/* The names of the classes, or NULL with no memory. */
const saew_name *classes_names(saew_model *model);

/* Gives back scratch space that one unusually large call left behind. */
void model_trim(saew_model *model);

#endif
