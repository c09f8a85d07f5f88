/* From a cell to the features, label, weight or task that it gives its row. */
#ifndef RECORDS_ENCODE_H
#define RECORDS_ENCODE_H

#include "column.h"

/* Puts the cell into the row being read, as its column's role and kind say. */
int encode_cell(struct columns *columns, struct column *column, struct cell cell,
                saew_error *error);

#endif
