/* From a table's cells to rows. A format passes each cell to columns_read_cell(): first over the
 * sample, from which columns_settle() decides what each column holds, and then over the whole file.
 */
#ifndef RECORDS_COLUMNS_H
#define RECORDS_COLUMNS_H

#include "column.h"

/* Sets parser->columns. */
int columns_new(struct parser *parser, bool extensible, saew_error *error);
void columns_free(struct columns *columns);

/* Finds the column, or adds it. */
int columns_add(struct columns *columns, saew_name name, struct column **column, saew_error *error);

int columns_read_cell(struct columns *columns, struct column *column, struct cell cell,
                      saew_error *error);

/* For a format whose rows may leave columns out: says that the row being read has this one, and
 * then checks that it had all that are required, and its count, offset or exposure. */
void columns_meet(struct columns *columns, struct column *column);
int columns_end_row(struct columns *columns, saew_error *error);

/* Forgets what the cells have shown of the decimal mark and the order of dates. */
void columns_restore_ways(struct columns *columns);

/* Runs `read_row` over the sample, from its start, and then gives each column its role and its
 * kind. */
int columns_settle(struct columns *columns, parse_row *read_row, saew_error *error);

#endif
