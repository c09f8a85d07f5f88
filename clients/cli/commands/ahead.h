/* Reads a source on a second thread, a few batches ahead of the learner. With time to spare, that
 * thread also looks the features up in the model. What is learned does not depend on it. */
#ifndef CLI_AHEAD_H
#define CLI_AHEAD_H

#include "clients/cli/source.h"

typedef struct read_ahead read_ahead;

typedef struct ahead_batch {
    saew_examples examples; /* no rows is the end */
    saew_extras extras;
    const uint32_t *found; /* for model_prepare_found */
    const char *path;
    uint64_t first_line;
    uint64_t last_line;
    struct reader_counts counts;
} ahead_batch;

/* The source is not the caller's to touch until ahead_stop(). */
int ahead_start(read_ahead **ahead, row_source *source, const saew_model *model, saew_error *error);
void ahead_stop(read_ahead *ahead);

/* These go round every call that prepares rows for the model. */
void ahead_lock_model(read_ahead *ahead);
void ahead_unlock_model(read_ahead *ahead);

/* `batch` is valid until the next call. There is no call after an error or the end. */
int ahead_next(read_ahead *ahead, const ahead_batch **batch, saew_error *error);

#endif
