/* Streams rows from svmlight, CSV, Vowpal Wabbit and JSON Lines files, plain or gzipped, in memory
 * that does not grow with the rows. docs/files.md states the rules.
 *
 * Messages and notes quote the file, so print them as users' text. */
#ifndef READ_READER_H
#define READ_READER_H

#include <jansson.h>
#include <stdbool.h>

#include "saew.h"

struct reader;

/* All zeros gives the defaults. What the options point to must outlive the reader. */
struct reader_options {
    /* The user's choices, as typed; reader_flags describes each. A switch is on if not NULL. */
    const char *format;
    const char *target;
    const char *weight;
    const char *ignore;
    const char *categorical;
    const char *positive;
    const char *separator;
    const char *decimal;
    const char *dates;
    const char *header_line;
    const char *like;
    const char *skip_bad_rows;

    /* The column, or in Vowpal Wabbit text the namespace, that says which task a row belongs to.
     * In svmlight it is "qid". */
    const char *task;
    /* With "logistic", labels must take two values, and come out as 0 and 1. */
    const char *loss;
    /* For predicting: labels and weights are not read, and every row comes out, with y = 0.
     * Otherwise the unlabelled rows are counted and left out. */
    bool features_only;
    /* Hand over the rows at hand when a pipe pauses, rather than wait for a full batch. */
    bool live;
    /* The most rows in a batch, 1024 by default. A batch also ends once it holds 65,536 entries or
     * 1 MiB of names. */
    size_t batch_rows;

    /* To read a file the way the training file was read: the reader_layout of that file or, failing
     * that, the model's weights, whose names tell how its columns were spelled and typed. */
    const json_t *layout;
    const saew_vector *known;

    /* Told, in one line each, what was assumed and which rows were skipped. May be NULL. */
    void (*note)(void *context, const char *text);
    void *note_context;
};

/* The command-line flags that every command which reads a file accepts. */
struct reader_flag {
    const char *name;     /* without the dashes; NULL ends the table */
    const char *argument; /* such as "COLUMN"; NULL for a switch */
    const char *help;
    size_t offset; /* of its `const char *` in reader_options */
};
extern const struct reader_flag reader_flags[];

/* Valid until the next call on the reader. */
struct reader_batch {
    /* Always has `indptr`, from 0; `index` for svmlight and `name` for the rest; no zero values.
     * `weight` is NULL if every row of the batch weighs 1. Rows that weigh 0 are left out. */
    saew_examples examples;
    const uint64_t *line;  /* where each row starts, from 1 */
    const saew_name *tag;  /* Vowpal Wabbit tags; of length 0 where there is none */
    const saew_name *task; /* of length 0 without the `task` option */
};

struct reader_counts {
    uint64_t rows;       /* handed over */
    uint64_t skipped;    /* bad rows, with skip_bad_rows */
    uint64_t unlabelled; /* left out for having no label */
    uint64_t bytes;      /* read from the file, before gzip is undone */
    uint64_t size;       /* of the file; 0 for a pipe */
};

/* The path "-" is standard input. */
int reader_open(struct reader **reader, const char *path, const struct reader_options *options,
                saew_error *error);
void reader_close(struct reader *reader);

/* A batch of no rows is the end. The good rows before a bad one are handed over first, and the next
 * call fails. A signal that interrupts a wait for input gives SAEW_CANCELLED. */
int reader_next(struct reader *reader, struct reader_batch *batch, saew_error *error);

struct reader_counts reader_counts(const struct reader *reader);

/* Whether features come by name rather than by index. */
bool reader_has_names(const struct reader *reader);

/* Whether the labels are words, such as yes and no, that come out as 1 and 0. Known once open. */
bool reader_has_text_labels(const struct reader *reader);

/* How the columns and labels have been read so far, to keep beside a model as `layout`. The caller
 * owns the object. NULL if there is nothing to keep, as with most svmlight files. */
json_t *reader_layout(const struct reader *reader);

#endif
