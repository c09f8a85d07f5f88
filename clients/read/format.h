/* What the formats share: the reader's state, and the functions that each one provides.
 *
 * SAEW_MALFORMED means a bad row, which has been consumed and can be skipped. Any other error ends
 * the file. Messages leave out the file and the line, which reader.c adds. */
#ifndef READ_FORMAT_H
#define READ_FORMAT_H

#include "base/error.h"
#include "input.h"
#include "label.h"
#include "rows.h"

struct format {
    const char *name;
    bool named;
    /* Looks at the sample, if it needs to, and sets `state`. */
    int (*open)(struct reader *reader, saew_error *error);
    /* Reads the next row into `row` and `rows`. It leaves row.line at 0 if there is none. */
    int (*read_row)(struct reader *reader, saew_error *error);
    void (*close)(void *state);
};

extern const struct format svmlight_format;
extern const struct format vw_format;
extern const struct format csv_format;
extern const struct format jsonl_format;

struct reader {
    struct reader_options options;
    json_t *like_layout;
    char *name;
    const struct format *format;
    void *state;
    struct input input;
    struct labels labels;
    struct sheet *sheet; /* of CSV and JSON Lines */
    struct rows rows;
    struct row row;
    struct reader_counts counts;
    saew_error failure;
};

/* Sets `format` from the option, else the file's ending, else its first lines. */
int format_choose(struct reader *reader, const char *path, saew_error *error);

/* The next line that is not blank, with row.line set. Its text is NULL if there is none. */
int reader_line(struct reader *reader, saew_name *line, saew_error *error);

/* Each checks a value, written as `text`, and then sets it on the row. */
int reader_set_weight(struct reader *reader, saew_name text, double weight, saew_error *error);
int reader_set_label(struct reader *reader, saew_name text, double label, saew_error *error);

int refuse_large_value(saew_name text, saew_error *error);

/* Refuses the options that only a table has a use for. */
int refuse_table_options(const struct reader *reader, saew_error *error);

void reader_note(const struct reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
