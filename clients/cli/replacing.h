/* Writing a private file, so that an earlier one is replaced only by a whole one. */
#ifndef CLI_REPLACING_H
#define CLI_REPLACING_H

#include <stdio.h>

#include "base/error.h"

typedef struct replacing {
    const char *path;
    char *temporary;
    FILE *file;
} replacing;

/* Call replacing_end() whatever the result. */
int replacing_begin(replacing *out, const char *path, saew_error *error);
int replacing_write(replacing *out, const void *bytes, size_t size, saew_error *error);

/* Puts the file in place if `code` is 0, and else removes it. Returns the first failure. */
int replacing_end(replacing *out, int code, saew_error *error);

#endif
