#include "output.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

enum {
    NOTE_SIZE = 2048,
    BAR_WIDTH = 20,
};

static const double progress_interval = 0.2;

/* The state of the one progress line that a terminal has. Notes may come from a second thread, so
 * the lock on stderr guards `progress_drawn`. */
static bool progress_drawn;
static double progress_due;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The marks that reorder text could make one name pass for another. */
static bool is_harmless(wchar_t character)
{
    const bool reorders = (character >= 0x202a && character <= 0x202e) ||
                          (character >= 0x2066 && character <= 0x2069);
    return iswprint((wint_t)character) && !reorders;
}

void print_text(FILE *out, const char *text, size_t length)
{
    while (length > 0) {
        mbstate_t state = {0};
        wchar_t character = 0;
        size_t size = mbrtowc(&character, text, length, &state);
        if (size > 0 && size <= length && is_harmless(character)) {
            fwrite(text, 1, size, out);
        } else {
            fprintf(out, "\\x%02x", (unsigned char)*text);
            size = 1;
        }
        text += size;
        length -= size;
    }
}

void note(const char *format, ...)
{
    char message[NOTE_SIZE];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(message, sizeof message, format, values);
    va_end(values);
    flockfile(stderr);
    progress_clear();
    fputs("saew: ", stderr);
    print_text(stderr, message, strlen(message));
    fputc('\n', stderr);
    funlockfile(stderr);
}

/* JSON lets through controls beyond ASCII, which some terminals obey. */
static size_t output_json_flags(void)
{
    return isatty(STDOUT_FILENO) ? JSON_ENSURE_ASCII : 0;
}

static int dump_json(json_t *value, size_t flags, saew_error *error)
{
    if (!value)
        return error_no_memory(error);
    progress_clear();
    flockfile(stdout); /* once, and not for each of its many small writes */
    json_dumpf(value, stdout, flags | output_json_flags());
    funlockfile(stdout);
    json_decref(value);
    putchar('\n');
    return output_flush(error);
}

int print_json(json_t *value, saew_error *error)
{
    return dump_json(value, JSON_INDENT(2), error);
}

int print_json_line(json_t *value, saew_error *error)
{
    return dump_json(value, JSON_COMPACT, error);
}

int output_flush(saew_error *error)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_set(error, SAEW_STORAGE, "cannot write the output: %s", strerror(errno));
    return SAEW_OK;
}

void progress_show(double fraction, const char *format, ...)
{
    const double now = seconds_now();
    if (now < progress_due)
        return;
    progress_due = now + progress_interval;
    if (!isatty(STDERR_FILENO))
        return;
    char line[NOTE_SIZE] = "";
    int length = 0;
    if (fraction >= 0) {
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '#', (size_t)(fmin(fraction, 1) * BAR_WIDTH));
        length = sprintf(line, "[%-*s] %3.0f%%  ", BAR_WIDTH, bar, 100 * fmin(fraction, 1));
    }
    va_list values;
    va_start(values, format);
    (void)vsnprintf(line + length, sizeof line - (size_t)length, format, values);
    va_end(values);
    /* Wrapping is off while the line is drawn, so that a narrow terminal does not scroll. */
    flockfile(stderr);
    fprintf(stderr, "\r\033[K\033[?7l%s\033[?7h", line);
    fflush(stderr);
    progress_drawn = true;
    funlockfile(stderr);
}

void progress_clear(void)
{
    flockfile(stderr);
    if (progress_drawn)
        fputs("\r\033[K", stderr);
    fflush(stderr);
    progress_drawn = false;
    funlockfile(stderr);
}
