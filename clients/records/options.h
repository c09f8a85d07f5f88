/* How a file or a table is to be read. */
#ifndef RECORDS_OPTIONS_H
#define RECORDS_OPTIONS_H

#include <jansson.h>
#include <stdbool.h>

#include "saew.h"

/* All zeros gives the defaults. What the options point to must outlive the reader. */
struct reader_options {
    /* The user's choices, as typed; reader_flags describes each. A switch is on if not NULL.
     * The values of a flag that was repeated are joined by line breaks. */
    const char *format;
    const char *target;
    const char *weight;
    const char *count;
    const char *offset;
    const char *exposure;
    const char *ignore;
    const char *categorical;
    const char *text;
    const char *cross;
    const char *missing;
    const char *encoding;
    const char *positive;
    const char *separator;
    const char *decimal;
    const char *dates;
    const char *header_line;
    const char *skip_bad_rows;

    /* The column, or in Vowpal Wabbit text the namespace, that says which task a row belongs to.
     * In svmlight it is "qid". */
    const char *task;
    /* For late labels: the columns of a table that hold each row's id, which comes out as its tag,
     * and its time. */
    const char *id, *time;
    /* Of times that are numbers with no unit: "seconds", "milliseconds" or "spreadsheet-days". */
    const char *time_unit;
    /* With "logistic", labels must take two values, and come out as 0 and 1. */
    const char *loss;
    /* For predicting: labels and weights are not read, and every row comes out, with y = 0.
     * Otherwise the unlabelled rows are counted and left out. */
    bool features_only;
    /* For scoring: labels and weights are read, but features as for predicting. */
    bool scoring;
    /* The labels are not among the columns, and every row comes out, with y = 0. */
    bool labels_apart;
    /* No column is a feature. */
    bool labels_only;
    /* A file to open in place of the path, which then only tells the format and names it. */
    const char *stand_in;
    /* Hand over the rows at hand when a pipe pauses, rather than wait for a full batch. */
    bool live;
    /* Hand over a table's zeros too, and the columns that `schema` lacks. */
    bool whole_rows;
    /* The most rows in a batch, 1024 by default. A batch also ends once it holds 65,536 entries or
     * 1 MiB of names. */
    size_t batch_rows;

    /* To read a file the way the training file was read: the reader_schema of that file or, failing
     * that, the model's weights, whose names tell how its columns were spelled and typed. */
    const json_t *schema;
    const saew_vector *known;
    json_t
        *hints; /* those of an earlier table with these two, which need not be worked out again */

    /* For the multinomial loss, a label comes out as a place in `classes`. The keys of
     * `known_classes`, which may be NULL, are those that the model has already. */
    struct class_list *classes;
    const json_t *known_classes;

    /* Told, in one line each, what was assumed and which rows were skipped. May be NULL. */
    void (*note)(void *context, const char *text);
    void *note_context;
};

/* Whether the rows are for a model to learn from, and so may add to its schema. */
static inline bool reader_trains(const struct reader_options *options)
{
    return !options->features_only && !options->scoring;
}

/* A schema names the edition of the rules that it was settled by, and is always read by those. The
 * first, which is not written down, drops the symbols of a text and merges classes that are equal
 * as numbers. */
enum {
    SCHEMA_RULES = 2
};

static inline json_int_t reader_rules(const struct reader_options *options)
{
    const json_t *rules = json_object_get(options->schema, "rules");
    if (rules)
        return json_integer_value(rules);
    return json_object_get(options->schema, "columns") ? 1 : SCHEMA_RULES;
}

#endif
