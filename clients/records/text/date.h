/* Dates and times of day, as files spell them. */
#ifndef RECORDS_DATE_H
#define RECORDS_DATE_H

#include "text.h"

struct date {
    double days; /* since 1970-01-01 00:00 UTC, or since midnight if there is no day */
    /* As written, whatever the time zone. The names are English, and NULL if there is no day. */
    const char *month;
    const char *weekday;
    int hour;
};

/* `day_first` settles 01/02/2024; other spellings read the same either way. */
bool date_parse(saew_name text, bool day_first, struct date *date);

#endif
