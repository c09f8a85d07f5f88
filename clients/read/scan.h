/* The hot path of svmlight, Vowpal Wabbit and CSV. It looks at eight bytes at once, so that a
 * word's length costs no mispredicted branch.
 *
 * These functions read past the end of a word, so they are only for lines from input_line and
 * fields from record_field, which are followed by INPUT_PADDING readable bytes. */
#ifndef READ_SCAN_H
#define READ_SCAN_H

#include <endian.h>

#include "number.h"

enum {
    SCAN_WIDTH = 8
};

#define EACH_BYTE(byte) (0x0101010101010101U * (byte))

static inline uint64_t scan_load(const char *at)
{
    uint64_t bytes = 0;
    memcpy(&bytes, at, sizeof bytes);
    return le64toh(bytes);
}

/* How many bytes come before the first whose top bit is set in `marks`. */
static inline unsigned scan_count(uint64_t marks)
{
    marks &= EACH_BYTE(0x80);
    return marks ? (unsigned)__builtin_ctzll(marks) / 8 : SCAN_WIDTH;
}

/* Reads up to eight digits, and returns how many. */
static inline unsigned scan_digits(const char *at, uint64_t *value)
{
    uint64_t digits = scan_load(at) ^ EACH_BYTE('0');
    const unsigned count = scan_count((digits + EACH_BYTE(0x80 - 10)) | digits);
    /* Pad with leading zeros, then join neighbours into pairs, fours and the whole. */
    digits = count ? digits << (8 * (SCAN_WIDTH - count)) : 0;
    digits = (digits * (10 * 0x100 + 1) >> 8) & 0x00ff00ff00ff00ffU;
    digits = (digits * (100 * 0x10000 + 1) >> 16) & 0x0000ffff0000ffffU;
    *value = digits * (10000 * 0x100000000U + 1) >> 32;
    return count;
}

/* Reads a run of digits on to the end of `value`, which wraps round past 19 of them. */
static inline const char *scan_run(const char *at, uint64_t *value)
{
    static const uint32_t scales[SCAN_WIDTH + 1] = {1,      10,      100,      1000,     10000,
                                                    100000, 1000000, 10000000, 100000000};
    unsigned count = 0;
    do {
        uint64_t digits = 0;
        count = scan_digits(at, &digits);
        *value = *value * scales[count] + digits;
        at += count;
    } while (count == SCAN_WIDTH && is_digit(*at));
    return at;
}

/* Where the first colon, blank or control character is. */
static inline const char *scan_to_delimiter(const char *at)
{
    for (;; at += SCAN_WIDTH) {
        const uint64_t bytes = scan_load(at);
        const uint64_t colons = bytes ^ EACH_BYTE(':');
        const unsigned count = scan_count(((bytes - EACH_BYTE(' ' + 1)) & ~bytes) |
                                          ((colons - EACH_BYTE(1)) & ~colons));
        if (count < SCAN_WIDTH)
            return at + count;
    }
}

/* As number_scan, where the byte at `end` cannot be part of a number. */
static inline const char *scan_number(const char *start, const char *end, double *value)
{
    if (is_digit(start[0]) && start[1] == ' ') {
        *value = start[0] - '0';
        return start + 1;
    }
    struct decimal number = {.negative = *start == '-'};
    const char *whole = start + number.negative;
    const char *at = whole;
    for (; is_digit(*at); at++)
        number.digits = number.digits * 10 + (uint64_t)(*at - '0');
    number.count = (size_t)(at - whole);
    if (*at == '.') {
        const char *fraction = at + 1;
        at = scan_run(fraction, &number.digits);
        number.exponent = fraction - at;
        number.count += (size_t)(at - fraction);
    }
    if (!number.count)
        return number_scan(start, end, value);
    return number_finish(number, whole, at, end, value);
}

#endif
