/* Streams rows from svmlight, CSV, Vowpal Wabbit and JSON Lines files, plain or gzipped, in memory
 * that does not grow with the rows. docs/files.md states the rules.
 *
 * format/ has a parser for each format, and clients/records turns a table's cells into features.
 *
 * Messages and notes quote the file, so print them as users' text. */
#ifndef READ_READER_H
#define READ_READER_H

#include "base/row_builder.h"
#include "clients/records/batch.h"
#include "clients/records/options.h"

/* The command-line flags that every command which reads a file accepts. */
struct reader_flag {
    const char *name;     /* without the dashes; NULL ends the table */
    const char *argument; /* such as "COLUMN"; NULL for a switch */
    const char *help;
    size_t offset; /* of its `const char *` in reader_options */
    bool repeats;
};
extern const struct reader_flag reader_flags[];

struct reader;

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

/* Makes the latest batch's `examples` the caller's, with no copy: `rows` gets their memory, and the
 * reader goes on in the memory that `rows` had. */
void reader_swap_rows(struct reader *reader, struct row_builder *rows);

struct reader_counts reader_counts(const struct reader *reader);

/* Whether features come by name rather than by index. */
bool reader_has_names(const struct reader *reader);

/* Whether the labels are words, such as yes and no, that come out as 1 and 0. Known once open. */
bool reader_has_text_labels(const struct reader *reader);

/* How the columns and labels have been read so far, to keep beside a model. The caller
 * owns the object. NULL if there is nothing to keep, as with most svmlight files. */
json_t *reader_schema(const struct reader *reader);

/* The same, added to a copy of `kept`, which another reader may have added to. */
json_t *reader_schema_over(const struct reader *reader, const json_t *kept);

/* Before the first batch: the batches end with the sample, until reader_rewind() starts over. */
void reader_preview(struct reader *reader);
int reader_rewind(struct reader *reader, saew_error *error);

/* Before the first batch: has the file read by this schema after all. */
int reader_follow(struct reader *reader, const json_t *schema, saew_error *error);

#endif
