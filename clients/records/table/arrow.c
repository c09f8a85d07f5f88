#include "arrow.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/error.h"

enum {
    DAY = 86400,
    NANOSECONDS = 1000000000,
    INLINE_TEXT = 12, /* bytes that a view holds itself */
};

static const int64_t exact_integers = (int64_t)1 << 53;

static bool bit_at(const void *bits, int64_t at)
{
    return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1;
}

#define ITEM(type, buffer, at) ((const type *)array->buffers[buffer])[at]

/* Returns false if the format is not an integer's. */
static bool integer_at(char format, const struct ArrowArray *array, int64_t at, int64_t *value)
{
    switch (format) {
    case 'c':
        *value = (int64_t)ITEM(int8_t, 1, at);
        return true;
    case 'C':
        *value = ITEM(uint8_t, 1, at);
        return true;
    case 's':
        *value = ITEM(int16_t, 1, at);
        return true;
    case 'S':
        *value = ITEM(uint16_t, 1, at);
        return true;
    case 'i':
        *value = ITEM(int32_t, 1, at);
        return true;
    case 'I':
        *value = ITEM(uint32_t, 1, at);
        return true;
    case 'l':
    case 'L':
        *value = ITEM(int64_t, 1, at);
        return true;
    default:
        return false;
    }
}

static struct cell cell_of_integer(int64_t value, bool is_unsigned, struct printed_cell *printed)
{
    const double number = is_unsigned ? (double)(uint64_t)value : (double)value;
    if (fabs(number) < (double)exact_integers)
        return (struct cell){text_of(""), true, number};
    (void)snprintf(printed->text, sizeof printed->text, is_unsigned ? "%" PRIu64 : "%" PRId64,
                   value);
    return (struct cell){text_of(printed->text), true, number};
}

static struct cell cell_of_real(double value)
{
    return (struct cell){text_of(""), !isnan(value), value};
}

static saew_name text_at(char format, const struct ArrowArray *array, int64_t at)
{
    if (format == 'v') {
        const int32_t *view = &ITEM(int32_t, 1, 4 * at);
        return (saew_name){view[0] <= INLINE_TEXT ? (const char *)(view + 1)
                                                  : &ITEM(char, 2 + view[2], view[3]),
                           (size_t)view[0]};
    }
    const int64_t start = format == 'u' ? ITEM(int32_t, 1, at) : ITEM(int64_t, 1, at);
    const int64_t end = format == 'u' ? ITEM(int32_t, 1, at + 1) : ITEM(int64_t, 1, at + 1);
    return start == end ? text_of("") : (saew_name){&ITEM(char, 2, start), (size_t)(end - start)};
}

/* The format is "d:PRECISION,SCALE[,BITS]". Returns false unless there are 128 bits. */
static bool decimal_at(const char *format, const struct ArrowArray *array, int64_t at,
                       struct printed_cell *printed, struct cell *cell)
{
    char *bits = NULL;
    const long scale = strtol(format + strcspn(format, ",") + 1, &bits, 10);
    if (*bits && strcmp(bits, ",128") != 0)
        return false;
    const int64_t low = ITEM(int64_t, 1, 2 * at), high = ITEM(int64_t, 1, 2 * at + 1);
    const bool fits = high == -(low < 0);
    const double whole = fits ? (double)low : ldexp((double)high, 64) + (double)(uint64_t)low;
    *cell = fits && !scale ? cell_of_integer(low, false, printed)
                           : cell_of_real(whole / pow(10, (double)scale));
    return true;
}

static int64_t floor_divide(int64_t above, int64_t below)
{
    return above / below - (above % below < 0);
}

/* A count of seconds, milliseconds, microseconds or nanoseconds, as Arrow's letter says. */
static struct timespec in_seconds(int64_t count, char unit)
{
    const int64_t in_a_second = unit == 's'   ? 1
                                : unit == 'm' ? 1000
                                : unit == 'u' ? 1000000
                                              : NANOSECONDS;
    const int64_t rest = (count % in_a_second + in_a_second) % in_a_second;
    return (struct timespec){floor_divide(count, in_a_second), rest * (NANOSECONDS / in_a_second)};
}

static void print_clock(struct timespec time, struct printed_cell *printed)
{
    const int second = (int)((time.tv_sec % DAY + DAY) % DAY);
    const size_t length = strlen(printed->text);
    (void)snprintf(printed->text + length, sizeof printed->text - length,
                   time.tv_nsec ? "%s%02d:%02d:%02d.%09ld" : "%s%02d:%02d:%02d", length ? " " : "",
                   second / 3600, second / 60 % 60, second % 60, time.tv_nsec);
}

static int zone_offset(const saew_table *table, const char *zone, int64_t time)
{
    struct tm fixed = {0};
    if (!*zone || !strcmp(zone, "UTC") ||
        ((*zone == '+' || *zone == '-') && strptime(zone, "%z", &fixed)))
        return (int)fixed.tm_gmtoff;
    return table->zone ? table->zone(table->zone_context, zone, time) : INT32_MAX;
}

static int print_moment(const saew_table *table, struct timespec time, const char *zone,
                        struct printed_cell *printed, saew_error *error)
{
    const int minutes = zone_offset(table, zone, time.tv_sec) / 60;
    if (abs(minutes) > DAY / 60)
        return error_set(error, SAEW_INVALID, "the time zone \"%.*s\" is not known",
                         QUOTED(text_of(zone)));
    struct tm day;
    if (__builtin_add_overflow(time.tv_sec, 60 * minutes, &time.tv_sec) ||
        !gmtime_r(&time.tv_sec, &day))
        return error_set(error, SAEW_MALFORMED, "the date is too far away");
    (void)snprintf(printed->text, sizeof printed->text, "%04ld-%02d-%02d", day.tm_year + 1900L,
                   day.tm_mon + 1, day.tm_mday);
    if (*zone || time.tv_sec % DAY || time.tv_nsec)
        print_clock(time, printed);
    const size_t length = strlen(printed->text);
    if (*zone)
        (void)snprintf(printed->text + length, sizeof printed->text - length, "%c%02d:%02d",
                       minutes < 0 ? '-' : '+', abs(minutes) / 60, abs(minutes) % 60);
    return SAEW_OK;
}

/* The format is "t", then d for a date, t for a time, s for a timestamp or D for a duration, and
 * then the unit. */
static int print_time(const saew_table *table, const char *format, const struct ArrowArray *array,
                      int64_t at, struct printed_cell *printed, saew_error *error)
{
    const char kind = format[1], unit = format[2];
    const bool is_narrow = unit == 'D' || (kind == 't' && (unit == 's' || unit == 'm'));
    const int64_t count = is_narrow ? ITEM(int32_t, 1, at) : ITEM(int64_t, 1, at);
    const struct timespec time =
        unit == 'D' ? in_seconds(count * DAY, 's') : in_seconds(count, unit);
    if (kind == 'd' || kind == 's')
        return print_moment(table, time, kind == 's' ? format + strlen("tss:") : "", printed,
                            error);
    printed->text[0] = '\0';
    if (kind == 'D')
        (void)snprintf(printed->text, sizeof printed->text, "%" PRId64 " days",
                       floor_divide(time.tv_sec, DAY));
    print_clock(time, printed);
    return SAEW_OK;
}

static int read_value(const saew_table *table, const char *format, const struct ArrowArray *array,
                      int64_t at, struct printed_cell *printed, struct cell *cell,
                      saew_error *error)
{
    int64_t integer = 0;
    int code = SAEW_OK;
    if (*format == 'g' || *format == 'f') {
        *cell = cell_of_real(*format == 'g' ? ITEM(double, 1, at) : ITEM(float, 1, at));
    } else if (integer_at(*format, array, at, &integer)) {
        *cell = cell_of_integer(integer, *format == 'L', printed);
    } else if (*format == 'u' || *format == 'U' || !strcmp(format, "vu")) {
        cell->text = text_trim(text_at(*format, array, at));
    } else if (*format == 'b') {
        cell->text = text_of(bit_at(array->buffers[1], at) ? "true" : "false");
    } else if (*format == 't' && format[1] != 'i') {
        code = print_time(table, format, array, at, printed, error);
        cell->text = text_of(code ? "" : printed->text);
    } else if (*format != 'd' || !decimal_at(format, array, at, printed, cell)) {
        code = error_set(error, SAEW_INVALID,
                         "its type (Arrow's \"%.*s\") is not read; use numbers, text or dates",
                         QUOTED(text_of(format)));
    }
    return code;
}

/* The child of a sparse union, "+us:ID,ID...", that has the type of this id. */
static int64_t child_of(const char *format, int8_t id)
{
    int64_t child = 0;
    for (char *at = strchr(format, ':'); strtol(at + 1, &at, 10) != id && *at;)
        child++;
    return child;
}

int arrow_cell(const saew_table *table, const struct ArrowSchema *type,
               const struct ArrowArray *array, int64_t row, struct printed_cell *printed,
               struct cell *cell, saew_error *error)
{
    *cell = (struct cell){.text = text_of("")};
    for (;;) {
        const char *format = type->format;
        row += array->offset;
        if (*format == '+' && !strncmp(format, "+us:", strlen("+us:"))) {
            const int64_t child = child_of(format, ITEM(int8_t, 0, row));
            type = type->children[child];
            array = array->children[child];
            continue;
        }
        if (*format == 'n' || (array->null_count && *format != '+' && array->buffers[0] &&
                               !bit_at(array->buffers[0], row)))
            return SAEW_OK;
        if (!type->dictionary)
            return read_value(table, format, array, row, printed, cell, error);
        integer_at(*format, array, row, &row);
        type = type->dictionary;
        array = array->dictionary;
    }
}
