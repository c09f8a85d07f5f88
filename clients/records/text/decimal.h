/* Decimal text to binary, for C. Each function reads what starts at `at`, and returns where that
 * ends, or NULL if it is no number. The byte at `end` is not read. */
#ifndef RECORDS_DECIMAL_H
#define RECORDS_DECIMAL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the nearest double, or an infinity. The words "nan" and "inf" are not numbers. */
const char *decimal_scan(const char *at, const char *end, double *value);

/* Digits alone, up to 2^63 - 1. */
const char *decimal_scan_index(const char *at, const char *end, uint64_t *index);

#ifdef __cplusplus
}
#endif

#endif
