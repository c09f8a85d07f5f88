/* What one cell of a table could be, judged by its text alone. */
#ifndef RECORDS_CELL_H
#define RECORDS_CELL_H

#include "clients/records/text/date.h"
#include "clients/records/text/number.h"

enum kind {
    KIND_UNKNOWN, /* no value has been seen yet */
    KIND_NUMBER,
    KIND_DATE,
    KIND_CATEGORY,
    KIND_TEXT, /* only ever by the user's choice */
    KINDS,
};

/* The two ways to read 1,234 (a decimal point, or comma) and 01/02/2024 (day first, or month). */
enum way {
    WAY_FIRST,
    WAY_SECOND,
    WAY_UNKNOWN,
};

extern const char *const kind_names[KINDS]; /* as a schema has them */
extern const char decimal_marks[2];
extern const char *const decimal_names[2];
extern const char *const date_order_names[2];

enum way way_named(saew_name name, const char *const names[2]);

/* What follows a date column's name in its calendar features, before the "=". */
enum {
    CALENDAR_PARTS = 3
};
extern const char *const calendar_suffixes[CALENDAR_PARTS];

/* The feature "COLUMN=?" says that the cell was missing. */
#define MISSING_VALUE "?"

/* A missing cell has no text. A JSON number has `is_number`, and text only if a double
 * cannot hold its digits. */
struct cell {
    saew_name text;
    bool is_number;
    double number;
};

/* A cell read as a number, and as a date, in each of the two ways. */
struct readings {
    bool is_quantity[2];
    struct quantity quantity[2];
    bool is_date[2];
    struct date date[2];
};

/* Each fills in its half of `readings`, and returns whether either way holds. */
bool cell_read_quantities(saew_name text, struct readings *readings);
bool cell_read_dates(saew_name text, struct readings *readings);

/* Whether `text` stands for no value, in a column of that kind. */
bool cell_is_missing(saew_name text, enum kind kind);

/* KIND_UNKNOWN for a missing cell. A number with a unit counts as a word. */
enum kind cell_kind(saew_name text);

#endif
