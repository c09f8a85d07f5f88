/* Numbers, as programs print them and as people type them. */
#ifndef RECORDS_NUMBER_H
#define RECORDS_NUMBER_H

#include "base/bounds.h"
#include "decimal.h"
#include "text.h"

/* Whether the whole of `text` is a number that decimal_scan() reads. */
static inline bool number_parse(saew_name text, double *value)
{
    return decimal_scan(text.text, text_end(text), value) == text_end(text);
}

/* Whether it is the digits that a feature's index is shown as. */
static inline bool index_parse(saew_name text, uint64_t *index)
{
    return decimal_scan_index(text.text, text_end(text), index) == text_end(text) &&
           (text.length == 1 || text.text[0] != '0');
}

/* A number as people type it: "-1.234,5", "1 234.5", "(12)", "$12", "12 kg". A time difference,
 * "2 days 12:00:00", is a number of days. */
struct quantity {
    double value;
    saew_name unit;
    bool attached; /* the unit is letters that touch the digits, as in "4A" or "12kg" */
};

/* `mark` is the decimal mark, '.' or ','. The other one may group the thousands. */
bool quantity_parse(saew_name text, char mark, struct quantity *quantity);

#endif
