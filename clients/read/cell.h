/* One cell of a table: what it looks like, and the features that it becomes. */
#ifndef READ_CELL_H
#define READ_CELL_H

#include "sheet.h"

/* What follows a date column's name in its calendar features, before the "=". */
enum {
    CALENDAR_PARTS = 3
};
extern const char *const calendar_suffixes[CALENDAR_PARTS];

/* The value of the feature "column=?" says that the cell was missing. */
#define MISSING_VALUE "?"

/* KIND_UNKNOWN for a missing cell. A number with a unit counts as a word. */
enum kind cell_kind(saew_name text);

/* Adds the cell to the column's evidence. */
int cell_observe(struct sheet *sheet, struct column *column, struct cell cell, saew_error *error);

/* Puts the cell into the row being read, as its column's role and kind say. */
int cell_read(struct sheet *sheet, struct column *column, struct cell cell, saew_error *error);

/* Makes `text` the column's spelling of that category, unless it has one. */
int cell_add_spelling(struct sheet *sheet, struct column *column, saew_name text,
                      saew_error *error);

#endif
