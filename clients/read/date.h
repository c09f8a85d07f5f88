/* Dates and times of day, as files spell them. */
#ifndef READ_DATE_H
#define READ_DATE_H

#include "text.h"

struct date {
    double days; /* since 1970-01-01 00:00 UTC, or since midnight if there is no day */
    bool has_day;
    /* As written, whatever the time zone. */
    int month;   /* from 0 */
    int weekday; /* from 0, Monday */
    int hour;
};

extern const char *const month_names[12];
extern const char *const weekday_names[7];

/* `day_first` settles 01/02/2024; other spellings read the same either way. */
bool date_parse(saew_name text, bool day_first, struct date *date);

#endif
