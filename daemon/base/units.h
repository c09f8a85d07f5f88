/* Sizes are in bytes. Spans of time are in nanoseconds, but in milliseconds for libuv's timers. */
#ifndef SAEWD_BASE_UNITS_H
#define SAEWD_BASE_UNITS_H

#include <stdint.h>

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

#define MILLISECOND ((uint64_t)1000000)
#define SECOND (1000 * MILLISECOND)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
