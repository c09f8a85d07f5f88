/* Decimal text to the nearest double. */
#ifndef READ_NUMBER_H
#define READ_NUMBER_H

#include "text.h"

/* The protocol's bound on the size of a value. */
#define VALUE_LIMIT 1e30

/* Reads a number as programs print it, and returns where it ends, or NULL if there is none. The
 * byte at `end` is not read. Words such as "nan" and "inf" are not numbers. */
const char *number_scan(const char *at, const char *end, double *value);

/* Whether the whole of `text` is such a number. */
bool number_parse(saew_name text, double *value);

/* A number as people type it: "-1.234,5", "1 234.5", "(12)", "$12", "12 kg". */
struct quantity {
    double value;
    saew_name unit;
    bool attached; /* the unit is letters that touch the digits, as in "4A" or "12kg" */
};

/* `mark` is the decimal mark, '.' or ','. The other one may group the thousands. */
bool quantity_parse(saew_name text, char mark, struct quantity *quantity);

#endif
