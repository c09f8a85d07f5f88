/* Printing: users' text made safe for a terminal, notes, progress and JSON. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/* Prints UTF-8 with each byte of a control character, or of no character at all, as \xNN. */
void print_text(FILE *out, const char *text, size_t length);

/* Prints "saew: MESSAGE" on standard error, as print_text() does, in place of any progress line. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints `value` on standard output, indented, and releases it. NULL means out of memory. */
int print_json(json_t *value, saew_error *error);

/* The same on one line. */
int print_json_line(json_t *value, saew_error *error);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Fails if anything printed on standard output could not be written. */
int output_flush(saew_error *error);

/* A progress line on standard error, redrawn a few times a second, and only on a terminal.
 * `fraction` is the part done, or negative if that is not known. */
void progress_show(double fraction, const char *format, ...) __attribute__((format(printf, 2, 3)));
void progress_clear(void);

/* Seconds on a clock that never goes back. */
double seconds_now(void);

#endif
