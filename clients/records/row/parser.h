/* What the parsers of all formats share: the options, and the row that they fill in.
 *
 * SAEW_MALFORMED means a bad row, which has been consumed and can be skipped. Any other error ends
 * the file. Messages leave out the file and the line, which the reader adds. */
#ifndef RECORDS_PARSER_H
#define RECORDS_PARSER_H

#include "base/error.h"
#include "crosses.h"
#include "labels.h"
#include "rows.h"

struct parser {
    struct reader_options options;
    char *name;          /* of the file, for messages; NULL for a table in memory */
    uint64_t first_line; /* of a table in memory: the line that messages call row 0 */
    const bool *ended;   /* whether the sample is all that there is */
    struct labels labels;
    struct crosses crosses;
    struct rows rows;
    struct row row;
    struct columns *columns; /* NULL unless the format is a table's */
    void *state;             /* the format's own */
};

/* Reads the next row into `row` and `rows`. It leaves row.line at 0 if there is none. */
typedef int parse_row(struct parser *parser, saew_error *error);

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

/* Where the row being read is, for messages: "line 5" of a file, or "row 3" of a table. */
struct place {
    char text[sizeof "line 18446744073709551615"];
};
struct place parser_place(const struct parser *parser);

void parser_note(const struct parser *parser, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
