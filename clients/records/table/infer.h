/* Inferring what each column holds from the cells of the sample. */
#ifndef RECORDS_INFER_H
#define RECORDS_INFER_H

#include "column.h"

/* Adds the cell to the column's evidence. */
int infer_observe(struct columns *columns, struct column *column, struct cell cell,
                  saew_error *error);

/* Sets what the options and the schema left open: kinds, units, fill values, the decimal mark, the
 * order of dates, and the classes of the labels. */
int infer_kinds(struct columns *columns, saew_error *error);

#endif
