/* What the programs that time the library share. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <err.h>
#include <stdbool.h>
#include <time.h>

#include "saew.h"

/* For every call into the library. */
static saew_error error;

static inline void require(bool holds)
{
    if (!holds)
        errx(1, "%s", error.code ? error.message : "no memory, or a system call failed");
}

static inline double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
