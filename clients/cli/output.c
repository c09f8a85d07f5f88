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
    SCREENFUL = 30,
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

static int dump_json(json_t *value, size_t flags, saew_error *error)
{
    if (!value)
        return error_no_memory(error);
    progress_clear();
    /* JSON lets through controls beyond ASCII, which some terminals obey. */
    json_dumpf(value, stdout, flags | (isatty(STDOUT_FILENO) ? JSON_ENSURE_ASCII : 0));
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

static int larger_first(const void *left, const void *right)
{
    const named_weight *first = left;
    const named_weight *second = right;
    const int order =
        (fabs(first->weight) < fabs(second->weight)) - (fabs(first->weight) > fabs(second->weight));
    return order ? order : strcmp(first->name, second->name);
}

json_t *weights_flattened(const json_t *weights)
{
    if (!json_is_object(json_object_iter_value(json_object_iter((json_t *)weights))))
        return json_incref((json_t *)weights);
    json_t *flat = json_object(), *weight, *own;
    const char *feature, *class;
    json_object_foreach((json_t *)weights, feature, weight)
    {
        json_object_foreach(weight, class, own)
        {
            json_t *name = json_sprintf("%s: %s", class, feature);
            json_object_set(flat, json_string_value(name), own);
            json_decref(name);
        }
    }
    return flat;
}

named_weight *weights_by_size(const json_t *weights)
{
    named_weight *rows = calloc(json_object_size(weights) + 1, sizeof *rows);
    if (!rows)
        return NULL;
    size_t size = 0;
    for (void *at = json_object_iter((json_t *)weights); at;
         at = json_object_iter_next((json_t *)weights, at))
        rows[size++] = (named_weight){json_object_iter_key(at), json_object_iter_key_len(at),
                                      json_number_value(json_object_iter_value(at))};
    qsort(rows, size, sizeof *rows, larger_first);
    return rows;
}

static int print_flat_weights(const json_t *weights, size_t limit, saew_error *error)
{
    named_weight *rows = weights_by_size(weights);
    if (!rows)
        return error_no_memory(error);
    const size_t size = json_object_size(weights);
    const size_t shown = limit && limit < size ? limit : size;
    progress_clear();
    printf("%13s  %s\n", "weight", "feature");
    for (size_t i = 0; i < shown; i++) {
        printf("%13.6g  ", rows[i].weight);
        print_text(stdout, rows[i].name, rows[i].length);
        putchar('\n');
    }
    if (shown < size)
        printf("%13s  and %zu more; --json lists them all\n", "", size - shown);
    free(rows);
    return SAEW_OK;
}

int print_weights(const json_t *weights, size_t limit, saew_error *error)
{
    json_t *flat = weights_flattened(weights);
    const int code = flat ? print_flat_weights(flat, limit, error) : error_no_memory(error);
    json_decref(flat);
    return code;
}

size_t weights_to_show(void)
{
    return isatty(STDOUT_FILENO) ? SCREENFUL : 0;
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
