/* For `saew feed --id`: rows that wait for their labels, those labels, or a log of each.
 *
 * Two logs are merged by their times, as if they were happening. The order that comes out depends
 * only on the times, and not on how the files are cut into batches, so a feed can be resumed. */
#ifndef CLI_LATE_SOURCE_H
#define CLI_LATE_SOURCE_H

#include "clients/client/client.h"
#include "clients/records/row/rows.h"
#include "shared_schema.h"

extern const option_spec late_options[];

struct late_log {
    row_source *source;       /* NULL if there is none, or it has ended */
    struct reader_batch rest; /* of the batch that was read last */
    double latest;            /* time so far */
};

/* Starts zeroed. */
typedef struct late_source {
    bool active;
    row_source labels;
    char *labels_path;
    char target[NAME_LIMIT + 1];
    json_t *classes;    /* the words for 0 and 1 that the model knew */
    double label_value; /* NAN if the labels are in a column */
    double window;      /* seconds that are merged as one moment; 0 if there are no times */
    struct late_log row_log, label_log;
    bool has_begun;
    bool gave_labels; /* in the last batch */
    uint64_t labels_sent;
} late_source;

/* Checks the options, opens the labels, and completes the options of `rows`, which the caller opens
 * if late_reads_rows(). `status` and `schema` are the model's, or NULL if it has none yet. */
int late_open(late_source *late, const arguments *given, row_source *rows, const json_t *status,
              const json_t *schema, saew_error *error);
void late_close(late_source *late);

/* Has the model keep which word is the label 1, so that a later feed cannot choose the other. */
int late_share_classes(const late_source *late, shared_schema *shared, saew_error *error);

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
