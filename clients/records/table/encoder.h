/* Reads a table in memory, of JSON or Arrow, the way that a file of the same rows is read. */
#ifndef RECORDS_ENCODER_H
#define RECORDS_ENCODER_H

#include "arrow.h"
#include "object.h"

/* Takes a row, whose features are the parser's open row. Row 0 may come again, to start over. */
typedef int take_row(void *context, struct parser *parser, size_t row, saew_error *error);

/* Starts zeroed but for the parser's options, and must not move. */
struct encoder {
    struct parser parser;
    struct buffer notes;
    bool gave_features; /* the latest table had features, and not cells */
    bool by_position;   /* and some row had them as a list */

    /* The table being read, and the row that comes next. */
    const saew_table *table;
    struct objects objects;
    const struct token *first, *token;
    const struct ArrowArray *batch;
    int64_t in_batch;
    size_t rows, row, stop;
    bool reads_all;

    /* Columns that were settled for one JSON table may serve the next. */
    bool reusable;
    size_t checked;      /* the columns that are known to allow that */
    struct buffer loose; /* those of them whose kind the schema leaves open */
    enum way decimal, dates;
};

int encoder_read(struct encoder *encoder, const saew_table *table, take_row *take, void *context,
                 saew_error *error);

/* The notes on the latest table, or NULL with no memory. */
const char *encoder_notes(struct encoder *encoder);
void encoder_free(struct encoder *encoder);

#endif
