/* The rows of one file after another, each read the way that the first was. */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include "clients/records/row/classes.h"
#include "files.h"

/* Starts zeroed, but for `options` and any stand-ins. It is closed even if it fails to open. */
typedef struct row_source {
    struct reader_options options;
    struct reader *reader;
    const char *path;
    char *const *paths_left;
    char *const *stand_ins_left; /* NULL, or for each path what to open in its place, or NULL */
    size_t count_left;
    json_t *schema;
    struct class_list classes;
    struct reader_counts finished; /* of the files that are done; `size` is that of all files */
    bool hinted, weights_judged;
    size_t labels; /* different ones, counted up to 3 */
    double low, high;
} row_source;

/* With no paths, it reads standard input. */
int source_open(row_source *source, char *const *paths, size_t count, saew_error *error);
void source_close(row_source *source);

/* As reader_next(). */
int source_next(row_source *source, struct reader_batch *batch, saew_error *error);
struct reader_counts source_counts(const row_source *source);

/* Refuses a file that has names for a model whose `coordinates` are "index", or the reverse. */
int source_match(const row_source *source, const char *coordinates, saew_error *error);

/* Whether the next batch may have to wait for whoever writes the input. */
bool source_may_pause(const row_source *source);

/* The loss to use: the one in `options`, else logistic if the labels are words, else NULL. */
const char *source_loss(const row_source *source);

#endif
