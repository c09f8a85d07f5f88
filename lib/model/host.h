/* What the project's own programs need of a model beyond saew.h. It is not installed. */
#ifndef SAEW_MODEL_HOST_H
#define SAEW_MODEL_HOST_H

#include <stdbool.h>

#include "base/block.h"
#include "base/bounds.h"
#include "loss/loss.h"
#include "loss/softmax.h"
#include "model/option_table.h"
#include "saew.h"
#include "saew/status.h"

#define MODEL_LARGEST_COUNT ((uint64_t)UINT32_MAX) /* examples summed in one gradient */
#define MODEL_DEFAULT_NAME_BYTES 1024
#define MODEL_DEFAULT_COORDINATES 50000000
#define MODEL_SCHEMA_BYTES (16 << 20)
#define MODEL_CROSS_SIGN "*" /* between the names of a cross's factors */

#define MODEL_CROSSES_NEED_ROWS                                                                    \
    "found crosses need the rows, which gradients do not show: send examples (feed without "       \
    "--gradients), or name the crosses, with --cross A,B"

#define MODEL_LINK_NEEDS_GRADIENTS                                                                 \
    "a model with the %s link takes gradients of your own loss; to learn from rows, name a loss"

/* The crosses to begin with. They are state, which refits change, so MODEL_OPTIONS lacks it. */
#define MODEL_FACTORS_OPTION "factors"

/* Passing one is SAEW_LIMIT. They bind only what a call adds: a model that is already past one goes
 * on learning the coordinates that it has. SIZE_MAX sets no limit. They are not saved. */
struct model_limits {
    size_t name_bytes;
    size_t coordinates;
    size_t memory; /* its budget, unless its own is less: past it, the model evicts */
    uint64_t work; /* weights that one call may update */
};

/* The message of every SAEW_LIMIT that is for want of memory holds these words. */
#define MODEL_BUDGET_WORDS "memory budget"

#define MODEL_DEFAULT_LIMITS                                                                       \
    ((struct model_limits){MODEL_DEFAULT_NAME_BYTES, MODEL_DEFAULT_COORDINATES, SIZE_MAX,          \
                           UINT64_MAX})
#define MODEL_NO_LIMITS ((struct model_limits){SIZE_MAX, SIZE_MAX, SIZE_MAX, UINT64_MAX})

/* saew_model_new with limits of one's own. The model's version is `first_version` + its step. */
int model_new(saew_model **model, const saew_option *options, size_t option_count,
              uint64_t first_version, struct model_limits limits, saew_error *error);

/* Gives a loaded model another first version. */
int model_renumber(saew_model *model, uint64_t first_version, saew_error *error);

/* This and model_memory cost next to nothing, so a budget can be set before every request. */
void model_set_limits(saew_model *model, struct model_limits limits);
size_t model_memory(const saew_model *model);

/* What counts against its budget. Unlike model_memory, it depends only on what was learned. */
size_t model_footprint(const saew_model *model);
bool model_is_full(const saew_model *model);

/* What its learners take besides, in time, if its rows or gradients have `width` values on average.
 * It counts the features and classes of prepared input. */
size_t model_working_memory(const saew_model *model, size_t width);

/* The most scratch memory that found crosses add to learning these rows. */
size_t model_crossing_memory(const saew_model *model, const saew_matrix *x);

/* Frees what is kept only to make the next call quicker. A point that was handed out goes with it.
 */
void model_free_scratch(saew_model *model);

/* SAEW_OK if these options make the same model, defaults included. Otherwise SAEW_CONFLICT, naming
 * the first that differs, or what saew_model_new would say of them. */
int model_same_options(saew_model *model, const saew_option *options, size_t option_count,
                       saew_error *error);

/* How clients turn records into this model's features: text that is saved with it, and that it does
 * not read. It is empty until it is set. The model takes over `text`. */
saew_name model_schema(const saew_model *model);
void model_take_schema(saew_model *model, struct block text, size_t length);

/* Learning in two steps, so that a journal can be written in between. A prepare call validates all
 * of its input and takes all the memory needed; if it fails, nothing has changed. If it succeeds,
 * the next call on the model must be model_commit, which cannot fail, or model_abandon, after which
 * nothing has changed. The input must stay in place until then.
 *
 * `loss_sum` is NAN if the producer gave none. A `version` below `first_version` is acknowledged
 * and ignored. `extras` may be NULL. The wrong kind of input, or names for indices, is
 * SAEW_CONFLICT.
 *
 * `intercept` is the derivative in the intercept, or NULL. The first gradient decides whether the
 * model learns one; if not, the intercept stays at `start_intercept`. */
int model_prepare_gradient(saew_model *model, const saew_vector *gradient, const double *intercept,
                           uint64_t count, uint64_t version, double loss_sum, saew_error *error);
int model_prepare_examples(saew_model *model, const saew_examples *examples,
                           const saew_extras *extras, saew_error *error);

/* Looking features up ahead of time, for a model that keeps its slots: one with no budget, that
 * finds no crosses. model_find may run on another thread during any call but those that prepare or
 * abandon rows. It gives each feature its slot, or MAP_ABSENT, which is also right for one that was
 * not looked up. model_prepare_found is model_prepare_examples, with `found` for each entry or
 * NULL.
 */
bool model_keeps_slots(const saew_model *model);
void model_find(const saew_model *model, const saew_vector *keys, uint32_t *slot);
int model_prepare_found(saew_model *model, const saew_examples *examples, const saew_extras *extras,
                        const uint32_t *found, saew_error *error);

/* For the multinomial loss, `gradient` has its values once for each of `classes`, in turn, and no
 * coordinate twice. The classes' intercepts are the derivatives in them. */
int model_prepare_class_gradient(saew_model *model, const saew_vector *gradient,
                                 const saew_classes *classes, uint64_t count, uint64_t version,
                                 double loss_sum, saew_error *error);
int model_prepare_refit(saew_model *model, const void *result, size_t size, saew_error *error);

/* After model_prepare_examples, `prediction` may have room for one value a row; else it is NULL. */
void model_commit(saew_model *model, double *prediction);
void model_abandon(saew_model *model);

/* The same commit in slices, each of some tens of microseconds or of one row. Returns true after
 * the last. Until then the model is learning: it can be read, but not saved or given input. */
bool model_commit_slice(saew_model *model, double *prediction);
bool model_is_learning(const saew_model *model);

/* Late labels, for a model with a `label_wait`. The three prepare calls are as above. Observing and
 * labelling learn nothing, but may leave work due, of which model_prepare_due takes one batch. It
 * says how many rows that batch learns, and how many values they have. Times are finite.
 *
 * Where rows bring no times, the host sets the clock before them, and whenever the model wants it.
 */
int model_prepare_observe(saew_model *model, const saew_observed *rows, double *prediction,
                          saew_error *error);
int model_prepare_label(saew_model *model, const saew_labels *labels, uint64_t *matched,
                        saew_error *error);
bool model_has_due(const saew_model *model);
int model_prepare_due(saew_model *model, size_t *rows, size_t *values, saew_error *error);

struct model_clock {
    double wait, now;
    bool timed; /* it follows the rows' own times */
};
struct model_clock model_clock(const saew_model *model);
bool model_wants_clock(const saew_model *model, double time);
void model_set_clock(saew_model *model, double time);

/* A gradient is of use only to the learner whose point it was taken at. These let another learner
 * take over a record of gradients. The first is the layout number of the model's learner. The
 * second comes between preparing a gradient and its commit, which then only counts it and enters
 * its features. The third starts a new learner from an earlier estimate of the model; if it finds
 * no memory, the model can only be freed. */
uint32_t model_learner(const saew_model *model);
void model_count_only(saew_model *model);
int model_restart(saew_model *model, const saew_vector *weights, double intercept,
                  const saew_classes *classes, saew_error *error);

/* saew_model_predict_with in slices of under a millisecond, or of one row. It predicts some rows
 * from `*done` on, and advances that. The model may learn in between, but gain no classes. */
int model_predict_slice(saew_model *model, const saew_matrix *x, const double *offset, size_t *done,
                        double *prediction, double *probabilities, saew_error *error);

/* Whether saew_model_point would accept `at`. It may come between a prepare call and its commit,
 * and takes the memory needed, so that the same point cannot fail after the commit. */
int model_check_point(saew_model *model, const saew_vector *at, saew_error *error);

/* The intercept that goes with saew_model_point. */
double model_point_intercept(saew_model *model);

/* Whether its loss is multinomial, and the classes that it has so far. */
bool model_has_classes(const saew_model *model);
size_t model_class_count(const saew_model *model);
saew_name model_class_name(const saew_model *model, size_t place);

/* The point of a multinomial model, with its values once for each class. */
int model_class_point(saew_model *model, const saew_vector *at, saew_vector *point,
                      saew_classes *classes, saew_error *error);

/* Its cost does not depend on the number of features. */
void model_status(const saew_model *model, struct model_status *status);

/* Over the examples since an earlier result's `mark`, but at most the last 8,000 or so. If too few
 * have come since, or with a mark of UINT64_MAX, it is over the recent ones. */
struct model_losses model_losses_since(const saew_model *model, uint64_t mark);

/* A refit of a model's window of rows. It is taken and freed on the model's thread, and may outlive
 * the model. It runs on any thread while the model goes on learning. Its result is plain bytes, for
 * model_prepare_refit. Taking, running and freeing one change nothing that the model learns. */
struct refit_job;

/* Whether a refit is due. It depends only on what was learned, and holds until one is applied. */
bool model_refit_due(const saew_model *model);

/* For a caller that waits for its refits: whether one is worth the wait, now or after the last row.
 */
bool model_refit_pays(const saew_model *model, bool rows_are_over);

/* Works whether or not one is due. SAEW_INVALID says why this model has nothing to refit. The job
 * will hold about `memory` bytes at most; SIZE_MAX sets no limit. */
int model_refit_take(saew_model *model, size_t memory, struct refit_job **job, saew_error *error);

/* `progress`, which may be NULL, can cancel it. `result` is owned by the job. */
int refit_job_run(struct refit_job *job, saew_progress *progress, void *context,
                  const void **result, size_t *size, saew_error *error);
void refit_job_free(struct refit_job *job);

/* Takes, runs and applies a refit in line. */
int model_refit(saew_model *model, saew_progress *progress, void *context, saew_error *error);

#endif
