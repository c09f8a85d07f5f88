/* The largest value and index that any input may have. */
#ifndef SAEW_BASE_BOUNDS_H
#define SAEW_BASE_BOUNDS_H

#include <stdint.h>

#define MODEL_LARGEST_VALUE 1e30
#define MODEL_LARGEST_INDEX ((uint64_t)INT64_MAX)

#endif
