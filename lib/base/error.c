#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int error_set(saew_error *error, int code, const char *format, ...)
{
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
        error->code = code;
    }
    return code;
}

int error_wrap(saew_error *error, int code, const char *format, ...)
{
    if (!error)
        return code;
    const saew_error cause = *error;
    char context[sizeof cause.message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return error_set(error, code, "%s: %s", context, cause.message);
}
