/* Makes batches on a second thread, a few ahead of whoever takes them. With time to spare, that
 * thread also looks the features up in the model. What is learned does not depend on it. */
#ifndef CLI_AHEAD_H
#define CLI_AHEAD_H

#include "base/row_builder.h"

typedef struct read_ahead read_ahead;

typedef struct ahead_batch {
    saew_examples examples; /* no rows is the end */
    saew_extras extras;
    const uint32_t *found; /* for model_prepare_found */
    double fraction;       /* of all the rows that this batch completes, or below 0 if unknown */
} ahead_batch;

/* Fills in the next batch, whose examples lie in `rows`. */
typedef int batch_maker(void *context, struct row_builder *rows, ahead_batch *batch,
                        saew_error *error);

/* `context` is not the caller's to touch until ahead_stop(). `model` may be NULL. */
int ahead_start(read_ahead **ahead, batch_maker *make, void *context, const saew_model *model,
                saew_error *error);
void ahead_stop(read_ahead *ahead);

/* These go round every call that prepares rows for the model. */
void ahead_lock_model(read_ahead *ahead);
void ahead_unlock_model(read_ahead *ahead);

/* `batch` is valid until the next call. There is no call after an error or the end. */
int ahead_next(read_ahead *ahead, const ahead_batch **batch, saew_error *error);

#endif
