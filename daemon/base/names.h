#ifndef SAEWD_BASE_NAMES_H
#define SAEWD_BASE_NAMES_H

#include <string.h>

#include "saew.h"

static inline saew_name name_of(const char *text)
{
    return (saew_name){text, strlen(text)};
}

/* Orders things whose first member is a saew_name, as strcmp would. */
static inline int compare_names(const void *left, const void *right)
{
    const saew_name *a = left;
    const saew_name *b = right;
    const int order = memcmp(a->text, b->text, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

#endif
