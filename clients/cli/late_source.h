/* For `saew feed --id`: rows that wait for their labels, those labels, or a log of each.
 *
 * Two logs are merged by their times, as if they were happening. The order that comes out depends
 * only on the times, and not on how the files are cut into batches, so a feed can be resumed. */
#ifndef CLI_LATE_SOURCE_H
#define CLI_LATE_SOURCE_H

#include "clients/client/client.h"
#include "clients/records/row/rows.h"
#include "source.h"

extern const option_spec late_options[];

struct late_log {
    row_source *source;       /* NULL if there is none, or it has ended */
    struct reader_batch rest; /* of the batch that was read last */
    double latest;            /* time so far */
};

/* Starts zeroed. The caller closes `labels`. */
typedef struct late_source {
    bool active;
    row_source labels;
    char *labels_path;
    char target[NAME_LIMIT + 1];
    double label_value; /* NAN if the labels are in a column */
    double window;      /* seconds that are merged as one moment; 0 if there are no times */
    struct late_log row_log, label_log;
    bool has_begun;
    bool gave_labels; /* in the last batch */
    uint64_t labels_sent;
} late_source;

/* Checks the options, opens the labels, and completes the options of `rows`, which the caller opens
 * if late_reads_rows(). `status` is the model's, or NULL if it is still to be created. */
int late_open(late_source *late, const arguments *given, row_source *rows, const json_t *status,
              saew_error *error);

static inline bool late_reads_rows(const late_source *late)
{
    return !late->active || late->row_log.source;
}

/* As source_next(), with rows or with labels. */
int late_next(late_source *late, struct reader_batch *batch, saew_error *error);
bool late_may_pause(const late_source *late);

/* Sends any part of the last batch. */
int late_send(late_source *late, saew_client *client, const struct reader_batch *batch,
              saew_error *error);

/* Says what has become of the model's rows and labels. */
void late_note_status(const late_source *late, const json_t *status);

#endif
