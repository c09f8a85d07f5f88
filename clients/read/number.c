#include "number.h"

#include <float.h>

enum {
    EXACT_POWER_OF_FIVE = 27, /* the last under 2^63 */
    EXPONENT_CEILING = 100000,
    /* A double printed in full, with no exponent, has at most 1,077 characters. */
    NUMBER_LENGTH_LIMIT = 1100,
    UNIT_LENGTH_LIMIT = 12,
    GROUP_DIGITS = 3,
};

const double powers_of_ten[EXACT_POWER_OF_TEN + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static const char *add_digits(const char *at, const char *end, uint64_t *digits)
{
    uint64_t sum = *digits;
    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *digits = sum;
    return at;
}

const char *number_scan_exponent(const char *mark, const char *end, int64_t *exponent)
{
    const char *at = mark + 1;
    const bool negative = at < end && *at == '-';
    at += at < end && (negative || *at == '+');
    if (at == end || !is_digit(*at))
        return mark;
    int64_t size = 0;
    for (; at < end && is_digit(*at); at++)
        if (size < EXPONENT_CEILING)
            size = size * 10 + (*at - '0');
    *exponent += negative ? -size : size;
    return at;
}

/* digits / 10^places, for the 16 to 19 digits that "%.17g" and the like print. The integer quotient
 * has 62 or 63 bits, and its last bit records a remainder, so converting it rounds correctly. */
static bool divide_exactly(uint64_t digits, int64_t places, double *value)
{
#ifdef __SIZEOF_INT128__
    if (!digits || places < 1 || places > EXACT_POWER_OF_FIVE)
        return false;
    /* 10^places is 5^places * 2^places, and each half of it is an exact double. */
    const int64_t half = places / 2;
    const uint64_t divisor = ((uint64_t)powers_of_ten[half] >> half) *
                             ((uint64_t)powers_of_ten[places - half] >> (places - half));
    const int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(divisor);
    const __uint128_t dividend = (__uint128_t)digits << shift;
    const uint64_t quotient = (uint64_t)(dividend / divisor);
    const bool remainder = (__uint128_t)quotient * divisor != dividend;
    const uint64_t scale_bits = (uint64_t)(DBL_MAX_EXP - 1 - shift - places) << (DBL_MANT_DIG - 1);
    double scale = 0;
    memcpy(&scale, &scale_bits, sizeof scale);
    *value = (double)(int64_t)(quotient | remainder) * scale;
    return true;
#else
    (void)digits, (void)places, (void)value;
    return false;
#endif
}

static size_t count_leading_zeros(saew_name number)
{
    size_t zeros = 0;
    for (const char *at = number.text; at < text_end(number) && (*at == '0' || *at == '.'); at++)
        zeros += *at == '0';
    return zeros;
}

bool number_convert_long(const struct decimal *number, saew_name text, double *size)
{
    const bool fits =
        number->count <= EXACT_DIGITS || number->count - count_leading_zeros(text) <= EXACT_DIGITS;
    if (fits && divide_exactly(number->digits, -number->exponent, size))
        return true;
    char copy[NUMBER_LENGTH_LIMIT + 1];
    if (text.length > NUMBER_LENGTH_LIMIT)
        return false;
    memcpy(copy, text.text, text.length);
    copy[text.length] = '\0';
    /* The programs leave LC_NUMERIC alone, so the decimal mark is a point. */
    *size = strtod(copy, NULL);
    return true;
}

const char *number_scan(const char *at, const char *end, double *value)
{
    if (at == end)
        return NULL;
    struct decimal number = {.negative = *at == '-'};
    const char *start = at + (number.negative || *at == '+');
    at = add_digits(start, end, &number.digits);
    number.count = (size_t)(at - start);
    if (at < end && *at == '.') {
        const char *fraction = at + 1;
        at = add_digits(fraction, end, &number.digits);
        number.exponent = fraction - at;
        number.count += (size_t)(at - fraction);
    }
    return number.count ? number_finish(number, start, at, end, value) : NULL;
}

bool number_parse(saew_name text, double *value)
{
    return number_scan(text.text, text_end(text), value) == text_end(text);
}

static saew_name take_any(saew_name *text, const char *const *prefixes)
{
    const char *start = text->text;
    while (*prefixes && !text_take_prefix(text, *prefixes))
        prefixes++;
    return text_between(start, text->text);
}

static bool take_minus(saew_name *text)
{
    static const char *const signs[] = {"-", "\u2212", NULL};
    return !text_take_prefix(text, "+") && take_any(text, signs).length;
}

static saew_name take_digits(saew_name *text)
{
    uint64_t unused = 0;
    const char *start = text->text;
    *text = text_between(add_digits(start, text_end(*text), &unused), text_end(*text));
    return text_between(start, text->text);
}

/* A number spelled again as programs print it. */
struct plain {
    char text[NUMBER_LENGTH_LIMIT + 1];
    size_t length;
};

static size_t copy_digits(saew_name *text, struct plain *plain)
{
    const saew_name digits = take_digits(text);
    memcpy(plain->text + plain->length, digits.text, digits.length);
    plain->length += digits.length;
    return digits.length;
}

/* Groups have three digits, or in the Indian way two before the last. */
static bool copy_whole_part(saew_name *text, char mark, struct plain *plain)
{
    const char *const separators[] = {
        mark == '.' ? "," : ".", " ", "'", "\u2019", "\u00a0", "\u202f", "\u2009", NULL};
    const size_t leading = copy_digits(text, plain);
    if (!leading || leading > GROUP_DIGITS || plain->text[0] == '0')
        return true;
    size_t group = GROUP_DIGITS;
    for (;;) {
        saew_name rest = *text;
        const saew_name separator = take_any(&rest, separators);
        if (!separator.length || !rest.length || !is_digit(rest.text[0]))
            return group == GROUP_DIGITS;
        group = copy_digits(&rest, plain);
        if (group != GROUP_DIGITS && (group != 2 || separator.text[0] != ','))
            return false;
        *text = rest;
    }
}

static bool take_magnitude(saew_name *text, char mark, double *value)
{
    struct plain plain;
    plain.length = 0;
    if (!copy_whole_part(text, mark, &plain))
        return false;
    if (text->length && text->text[0] == mark) {
        text_take_until(text, mark);
        plain.text[plain.length++] = '.';
        copy_digits(text, &plain);
    }
    if (text->length && (text->text[0] == 'e' || text->text[0] == 'E')) {
        int64_t unused = 0;
        const saew_name exponent =
            text_between(text->text, number_scan_exponent(text->text, text_end(*text), &unused));
        memcpy(plain.text + plain.length, exponent.text, exponent.length);
        plain.length += exponent.length;
        *text = text_between(text_end(exponent), text_end(*text));
    }
    return plain.length && number_parse((saew_name){plain.text, plain.length}, value);
}

static bool is_unit(saew_name text)
{
    for (size_t at = 0; at < text.length; at++) {
        const char character = text.text[at];
        const bool fits = is_letter(character) || (unsigned char)character >= 0x80 ||
                          character == '%' || character == '$' || (at && character == '/');
        if (!fits)
            return false;
    }
    return text.length <= UNIT_LENGTH_LIMIT;
}

bool quantity_parse(saew_name text, char mark, struct quantity *quantity)
{
    static const char *const currencies[] = {"$", "€", "£", "¥", "₹", "R$", "US$", NULL};
    *quantity = (struct quantity){.unit = text_of("")};
    if (mark == '.' && number_parse(text, &quantity->value))
        return true;
    if (text.length > NUMBER_LENGTH_LIMIT)
        return false;
    bool negative = text_take_prefix(&text, "(");
    if (negative && !text_take_suffix(&text, ")"))
        return false;
    negative = negative || take_minus(&text);
    const saew_name currency = take_any(&text, currencies);
    if (currency.length) {
        text = text_trim(text);
        negative = negative || take_minus(&text);
    }
    if (!take_magnitude(&text, mark, &quantity->value) || (currency.length && text.length))
        return false;
    if (negative)
        quantity->value = -quantity->value;
    quantity->attached = text.length && is_letter(text.text[0]);
    quantity->unit = currency.length ? currency : text_trim(text);
    return is_unit(quantity->unit);
}
