/* Warnings about columns that are probably not read as the user means them. */
#ifndef RECORDS_DOUBTS_H
#define RECORDS_DOUBTS_H

#include "column.h"

/* Whether the sample shows free text or ids, which no schema is to list. */
bool doubts_hold_no_categories(const struct column *column);

/* For a feature whose kind this file has settled. */
void doubts_tell(struct columns *columns, const struct column *column);

#endif
