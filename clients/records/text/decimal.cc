/* The project's only C++, since fast_float is a C++ header. With strtod in its place, reading an
 * svmlight file takes about three times as long. */
#include "decimal.h"

#include <charconv>
#include <fast_float/fast_float.h>

/* Inlining fast_float lets the compiler drop its tests of options that are not used. */
[[gnu::flatten]] const char *decimal_scan(const char *at, const char *end, double *value)
{
    /* fast_float takes no plus sign, and does take "nan" and "inf". The sign is handled here with
     * no branch, since on centred data a branch would be mispredicted every other time. */
    static const double signs[2] = {1, -1};
    if (at == end)
        return nullptr;
    const int negative = *at == '-';
    const char *first = at + (negative | static_cast<int>(*at == '+'));
    if (first == end || (*first != '.' && (*first < '0' || *first > '9')))
        return nullptr;
    const auto result = fast_float::from_chars(first, end, *value);
    if (result.ec == std::errc::invalid_argument)
        return nullptr;
    *value *= signs[negative];
    return result.ptr;
}

const char *decimal_scan_index(const char *at, const char *end, uint64_t *index)
{
    const auto result = std::from_chars(at, end, *index);
    return result.ec == std::errc() && *index <= INT64_MAX ? result.ptr : nullptr;
}
