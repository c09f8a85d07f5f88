/* libsaew-records: from raw records to features, and to predictions.
 *
 * The `saew` command and the Python package read tables with this code, so a record has the same
 * features everywhere. It has no files, sockets or clocks, and does not depend on the locale. It
 * shares its types and error codes with saew.h, and needs nothing of libsaew itself. A function
 * that returns int returns SAEW_OK or the code that it also puts in `error`, which may be NULL. */
#ifndef SAEW_RECORDS_H
#define SAEW_RECORDS_H

#include <saew.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ArrowSchema; /* of Arrow's C data interface */
struct ArrowArray;
struct saew_reply; /* of saew-client.h */

/* The seconds that the clocks of a zone such as "Europe/Paris" are ahead of UTC, at a time in
 * seconds since 1970. More than a day says that the zone is not known. */
typedef int saew_zone(void *context, const char *zone, int64_t time);

/* Raw records, as JSON or as Arrow's record batches. The library only borrows them. */
typedef struct saew_table {
    /* One record, which is an object like a line of JSON Lines, or a list of them. With `member`,
     * the text is an object that has the list under that key. */
    const char *json;
    size_t length;
    const char *member;

    /* With no `json`: `batch_count` arrays of a struct type, whose fields are the columns. */
    const struct ArrowSchema *schema;
    const struct ArrowArray *batches;
    size_t batch_count;
    saew_zone *zone; /* needed only for timestamps in a zone that is not UTC or a fixed offset */
    void *zone_context;

    size_t most_rows; /* unless it is 0, a longer table is SAEW_LIMIT */
} saew_table;

/* Rows of features. */
typedef struct saew_rows {
    saew_matrix x;
    saew_vector names; /* if it has any, the indices of `x` are places among these names */
    const double *offset, *weight, *count; /* for each row, or NULL */
} saew_rows;

/* What one feature added to one margin. */
typedef struct saew_term {
    saew_name feature;
    size_t output; /* the place of the class, or 0 */
    double value, contribution;
} saew_term;

/* The library owns these two. Later releases may add fields at the end. `notes` has a line for each
 * thing that was assumed of the records, and those that cast doubt start with "warning: ". */
typedef struct saew_scores {
    size_t rows;
    size_t outputs;            /* the number of classes, or 1 */
    const double *prediction;  /* for each row, as saew_model_predict gives it */
    const double *margin;      /* for each output, row after row */
    const double *probability; /* likewise, for many classes; else NULL */
    const saew_name *classes;  /* or NULL */
    const char *notes;

    /* With SAEW_EXPLAIN. A margin is its `base`, which is the intercept and the offset, plus its
     * contributions. Row i has the terms from term_start[i] up to term_start[i + 1]. */
    const double *base;
    const uint64_t *term_start;
    const saew_term *terms;
} saew_scores;

typedef struct saew_encoding {
    saew_rows rows;
    const char *schema; /* as JSON: the one given, and what training has added; "" if it is none */
    const char *notes;
} saew_encoding;

/* An estimate, ready to score with. Any number of threads may use one at the same time. */
typedef struct saew_scorer saew_scorer;

/* From the text of an export, or from an estimate that a client or a subscriber has received. */
SAEW_API int saew_scorer_new(saew_scorer **scorer, const char *json, size_t length,
                             saew_error *error);
SAEW_API int saew_scorer_from_reply(saew_scorer **scorer, const struct saew_reply *estimate,
                                    saew_error *error);

/* No call may be under way. Scores that have not been freed stay valid. */
SAEW_API void saew_scorer_free(saew_scorer *scorer);

enum saew_score_flags {
    SAEW_EXPLAIN = 1,
};

/* A bad record fails the whole call, with its row, from 0, and the cause. */
SAEW_API int saew_score(saew_scorer *scorer, const saew_table *table, int flags,
                        const saew_scores **scores, saew_error *error);
SAEW_API int saew_score_rows(saew_scorer *scorer, const saew_rows *rows, int flags,
                             const saew_scores **scores, saew_error *error);
SAEW_API void saew_scores_free(const saew_scores *scores);

/* Turns a table into features by a model's `schema`, which is JSON, or NULL to settle a new one.
 * Labels are not read. The options are:
 *   purpose   "train" (the default) adds to the schema; "evaluate" reads the rows' weights and
 *             counts too, but adds nothing; "predict" reads only features and offsets
 *   features  a vector with the names of the model's weights, for spellings that no schema keeps
 *   categorical, text, cross, ignore, missing, decimal, dates
 *             as the command's flags, with a line break between the values of a repeated one
 *   skip_bad_rows  with any text, a bad record is left out, and does not fail the call */
SAEW_API int saew_encode(const saew_encoding **encoding, const saew_table *table,
                         const char *schema, const saew_option *options, size_t option_count,
                         saew_error *error);
SAEW_API void saew_encoding_free(const saew_encoding *encoding);

/* What a model said of labelled rows. For many classes, a label is the place of a class, and those
 * from `outputs` on are of classes that the model lacks. */
typedef struct saew_outcomes {
    size_t outputs;
    const double *margin; /* as saew_scores has them */
    const double *y;
} saew_outcomes;

/* The figures of `saew eval --json` for a model, and for a `rival` unless that is NULL. Of `rows`
 * it reads only their number, offsets, weights and counts. `tau` is for the quantile loss. */
SAEW_API int saew_evaluate(char **json, const char *loss, double tau, const saew_rows *rows,
                           const saew_outcomes *model, const saew_outcomes *rival,
                           saew_error *error);
SAEW_API void saew_figures_free(char *json);

#ifdef __cplusplus
}
#endif

#endif
