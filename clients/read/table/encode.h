/* From a cell to the features, label, weight or task that it gives its row. */
#ifndef READ_ENCODE_H
#define READ_ENCODE_H

#include "column.h"

/* What follows a date column's name in its calendar features, before the "=". */
enum {
    CALENDAR_PARTS = 3
};
extern const char *const calendar_suffixes[CALENDAR_PARTS];

/* The feature "COLUMN=?" says that the cell was missing. */
#define MISSING_VALUE "?"

/* Puts the cell into the row being read, as its column's role and kind say. */
int encode_cell(struct columns *columns, struct column *column, struct cell cell,
                saew_error *error);

#endif
