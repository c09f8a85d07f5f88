#include "number.h"

enum {
    /* A double printed in full, with no exponent, has at most 1,077 characters. */
    NUMBER_LENGTH_LIMIT = 1100,
    UNIT_LENGTH_LIMIT = 12,
    GROUP_DIGITS = 3,
};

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

/* A number spelled again as programs print it. */
struct plain {
    char text[NUMBER_LENGTH_LIMIT + 1];
    size_t length;
};

static size_t copy_digits(saew_name *text, struct plain *plain)
{
    size_t count = 0;
    for (; text->length && is_digit(text->text[0]); text->length--, count++)
        plain->text[plain->length++] = *text->text++;
    return count;
}

/* Copies the digits before the decimal mark, without their thousands separators. A group has three
 * digits or, in the Indian way, two before the last. */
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
    /* What follows may be an exponent, or a unit such as "eV". */
    const size_t more = text->length && (text->text[0] | 0x20) == 'e' ? text->length : 0;
    char *digits_end = memcpy(plain.text + plain.length, text->text, more);
    const char *end = decimal_scan(plain.text, digits_end + more, value);
    if (end)
        *text = text_between(text->text + (end - digits_end), text_end(*text));
    return end != NULL;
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

/* Reads what follows the days of a time difference, as pandas and Python print one:
 * "2 days 01:30:00.5", "-1 days +23:00:00" and "1 day, 1:30:00". */
static bool add_clock(saew_name text, struct quantity *quantity)
{
    static const char *const days[] = {" days ", " days, ", " day, ", NULL};
    static const double in_a_day[] = {24, 24 * 60, 24 * 60 * 60};
    if (!take_any(&text, days).length)
        return false;
    double sum = quantity->value;
    for (int field = 0; field < 3; field++) {
        double count = 0;
        if (!number_parse(text_take_until(&text, ':'), &count) || count < 0)
            return false;
        sum += count / in_a_day[field];
    }
    *quantity = (struct quantity){.value = sum, .unit = text_of("days")};
    return !text.length;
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
    if (text_has(text, ':'))
        return add_clock(text, quantity);
    quantity->attached = text.length && is_letter(text.text[0]);
    quantity->unit = currency.length ? currency : text_trim(text);
    return is_unit(quantity->unit);
}
