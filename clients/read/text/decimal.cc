/* The project's only C++, since fast_float is a C++ header. With strtod in its place, reading an
 * svmlight file takes about three times as long. */
#include "decimal.h"

#include <charconv>
#include <fast_float/fast_float.h>

/* Inlining fast_float lets the compiler drop its tests of options that are not used. */
[[gnu::flatten]] const char *decimal_scan(const char *at, const char *end, double *value)
{
    /* fast_float takes no plus sign, and does take "nan" and "inf". */
    const char *first = at + (at < end && (*at == '+' || *at == '-'));
    if (first == end || (*first != '.' && (*first < '0' || *first > '9')))
        return nullptr;
    const auto result = fast_float::from_chars(at + (*at == '+'), end, *value);
    return result.ec == std::errc::invalid_argument ? nullptr : result.ptr;
}

const char *decimal_scan_index(const char *at, const char *end, uint64_t *index)
{
    const auto result = std::from_chars(at, end, *index);
    return result.ec == std::errc() && *index <= INT64_MAX ? result.ptr : nullptr;
}
