/* The cells of an Arrow array. Dates, times and time differences are printed as a file would have
 * them, so that they too are read in one way. */
#ifndef RECORDS_ARROW_H
#define RECORDS_ARROW_H

#include "arrow_abi.h"
#include "cell.h"
#include "clients/records/saew-records.h"

/* Room for the text of a cell that the array does not hold as text. */
struct printed_cell {
    char text[96];
};

/* A type that is not read, such as a list, is SAEW_INVALID. */
int arrow_cell(const saew_table *table, const struct ArrowSchema *type,
               const struct ArrowArray *array, int64_t row, struct printed_cell *printed,
               struct cell *cell, saew_error *error);

#endif
