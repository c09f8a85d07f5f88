/* Decimal text to the nearest double. */
#ifndef READ_NUMBER_H
#define READ_NUMBER_H

#include <stdlib.h>

#include "text.h"

/* The protocol's bound on the size of a value. */
#define VALUE_LIMIT 1e30

/* Reads a number as programs print it, and returns where it ends, or NULL if there is none. The
 * byte at `end` is not read. Words such as "nan" and "inf" are not numbers. */
const char *number_scan(const char *at, const char *end, double *value);

/* The number digits * 10^exponent. `digits` has wrapped round if their `count` is past 19. */
struct decimal {
    uint64_t digits;
    size_t count;
    int64_t exponent;
    bool negative;
};

enum {
    EXACT_DIGITS = 19,       /* fit in 64 bits */
    EXACT_POWER_OF_TEN = 22, /* the last that is a double */
};

extern const double powers_of_ten[EXACT_POWER_OF_TEN + 1];

/* The slower parts of number_finish. */
const char *number_scan_exponent(const char *mark, const char *end, int64_t *exponent);
bool number_convert_long(const struct decimal *number, saew_name text, double *size);

/* Given a number's digits, which run from `start` to `at`, reads its exponent and converts it. */
static inline const char *number_finish(struct decimal number, const char *start, const char *at,
                                        const char *end, double *value)
{
    static const double signs[] = {1, -1};
    if (at < end && (*at == 'e' || *at == 'E')) {
        int64_t exponent = 0;
        at = number_scan_exponent(at, end, &exponent);
        number.exponent += exponent;
    }
    /* When both operands are exact doubles, one operation rounds correctly (Clinger, 1990). */
    const double sign = signs[number.negative];
    const double digits = sign * (double)(int64_t)number.digits;
    if (number.count > EXACT_DIGITS || number.digits > (uint64_t)1 << 53 ||
        llabs(number.exponent) > EXACT_POWER_OF_TEN) {
        const struct decimal copy = number;
        double size = 0;
        if (!number_convert_long(&copy, text_between(start, at), &size))
            return NULL;
        *value = sign * size;
    } else if (number.exponent < 0) {
        *value = digits / powers_of_ten[-number.exponent];
    } else {
        *value = digits * powers_of_ten[number.exponent];
    }
    return at;
}

/* Whether the whole of `text` is such a number. */
bool number_parse(saew_name text, double *value);

/* A number as people type it: "-1.234,5", "1 234.5", "(12)", "$12", "12 kg". */
struct quantity {
    double value;
    saew_name unit;
    bool attached; /* the unit is letters that touch the digits, as in "4A" or "12kg" */
};

/* `mark` is the decimal mark, '.' or ','. The other one may group the thousands. */
bool quantity_parse(saew_name text, char mark, struct quantity *quantity);

#endif
