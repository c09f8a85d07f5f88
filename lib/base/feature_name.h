/* What users are shown as a feature's name. */
#ifndef SAEW_BASE_FEATURE_NAME_H
#define SAEW_BASE_FEATURE_NAME_H

#include "saew.h"

enum {
    INDEX_DIGITS = 20,
};

/* The name of entry `at`, or else its index, which is written into `digits`. */
static inline saew_name feature_name(const saew_vector *entries, size_t at,
                                     char digits[INDEX_DIGITS])
{
    if (entries->name)
        return entries->name[at];
    uint64_t index = entries->index ? entries->index[at] : at;
    char *first = digits + INDEX_DIGITS;
    do {
        *--first = (char)('0' + index % 10);
        index /= 10;
    } while (index);
    return (saew_name){first, (size_t)(digits + INDEX_DIGITS - first)};
}

#endif
