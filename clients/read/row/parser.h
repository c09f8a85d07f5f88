/* What the parsers of all formats share: the input, and the row that they fill in.
 *
 * SAEW_MALFORMED means a bad row, which has been consumed and can be skipped. Any other error ends
 * the file. Messages leave out the file and the line, which the reader adds. */
#ifndef READ_PARSER_H
#define READ_PARSER_H

#include "base/error.h"
#include "clients/read/text/input.h"
#include "crosses.h"
#include "labels.h"
#include "rows.h"

struct parser {
    struct reader_options options;
    char *name; /* of the file, for messages */
    struct input input;
    struct labels labels;
    struct crosses crosses;
    struct buffer line; /* with its no-break spaces made plain */
    struct rows rows;
    struct row row;
    struct columns *columns; /* NULL unless the format is a table's */
    void *state;             /* the format's own */
};

/* Reads the next row into `row` and `rows`. It leaves row.line at 0 if there is none. */
typedef int parse_row(struct parser *parser, saew_error *error);

/* The next line that is not blank, with row.line set. Its text is NULL if there is none. */
int parser_line(struct parser *parser, saew_name *line, saew_error *error);

/* The same, for a format of words between blanks, where a no-break space is a blank too. */
int parser_line_of_words(struct parser *parser, saew_name *line, saew_error *error);

/* Each checks a value, written as `text`, and then sets it on the row. */
int parser_set_weight(struct parser *parser, saew_name text, double weight, saew_error *error);
int parser_set_count(struct parser *parser, saew_name text, double count, saew_error *error);
int parser_add_offset(struct parser *parser, saew_name text, double offset, saew_error *error);
int parser_add_exposure(struct parser *parser, saew_name text, double exposure, saew_error *error);
int parser_set_label(struct parser *parser, saew_name text, double label, saew_error *error);

int refuse_large_value(saew_name text, saew_error *error);

/* For a name in `flag` that the sample lacks, where rows may leave names out: an error if the
 * sample is the whole file, and otherwise a note. */
int parser_miss_name(const struct parser *parser, const char *flag, saew_name name,
                     saew_error *error);

/* Refuses the options that only a table has a use for. */
int refuse_table_options(const struct parser *parser, const char *format, saew_error *error);

void parser_note(const struct parser *parser, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
