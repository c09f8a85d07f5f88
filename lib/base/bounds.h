/* The largest value, index and count that any input may have. */
#ifndef SAEW_BASE_BOUNDS_H
#define SAEW_BASE_BOUNDS_H

#include <stdbool.h>
#include <stdint.h>

#define MODEL_LARGEST_VALUE 1e30
#define MODEL_LARGEST_INDEX ((uint64_t)INT64_MAX)
#define MODEL_ROW_ID_BYTES 1024
/* A time may be this far ahead of the clock, besides one wait, which allows for a wrong time zone.
 * A later one is a slip, such as milliseconds, and would end every wait at once. */
#define MODEL_MOST_SECONDS_AHEAD 86400
#define MODEL_MOST_CLASSES 1024

/* Whether a row may stand for this many. */
static inline bool is_row_count(double count)
{
    return count >= 1 && count <= 1e15 && count == (double)(uint64_t)count;
}

#endif
