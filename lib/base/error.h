/* Filling in a saew_error. Both functions return the code, and accept a NULL `error`. */
#ifndef SAEW_BASE_ERROR_H
#define SAEW_BASE_ERROR_H

#include "saew.h"

int error_set(saew_error *error, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "CONTEXT: " before the message, as an error travels up. */
int error_wrap(saew_error *error, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline int error_no_memory(saew_error *error)
{
    error_set(error, SAEW_NO_MEMORY, "out of memory");
    return SAEW_NO_MEMORY;
}

#endif
