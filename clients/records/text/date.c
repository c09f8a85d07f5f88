/* strptime is not given whole formats, because it takes a field of any width: "%Y/%m/%d" would put
 * 31/1/24 in the year 31, and "%H:%M" would make a time of the ratio 16:9. */
#include "date.h"

#include <langinfo.h>
#include <strings.h>
#include <time.h>

#include "decimal.h"

enum {
    DATE_LENGTH_LIMIT = 64,
    SECONDS_A_DAY = 86400,
    WEEKDAYS = 7,
    THURSDAY = 4, /* the first day of 1970 */
    MONTHS = 12,
    FIRST_SHORT_YEAR = 69, /* years of two digits are 1969 to 2068, as in POSIX */
};

/* The orders of a day's fields, as strptime's letters. "M" is a month of two digits. */
static const char *const day_first_orders[] = {"Ymd", "dmY", "dmy", NULL};
static const char *const month_first_orders[] = {"Ymd", "mdY", "mdy", NULL};
static const char *const other_orders[] = {"dbY", "dby", "bdY", "bdy", "Ybd", "YM", "bY", NULL};

/* Dates are read in the C locale, so the names of months and days are English. */
static const char *month_name(const struct tm *day)
{
    return nl_langinfo(MON_1 + day->tm_mon);
}

static const char *weekday_name(const struct tm *day)
{
    return nl_langinfo(DAY_1 + day->tm_wday);
}

static const char *after_letters(const char *at)
{
    while (is_letter(*at))
        at++;
    return at;
}

static const char *after_punctuation(const char *at)
{
    return at + strspn(at, "-/., ");
}

/* Takes one of `words`, if it comes next but for blanks. */
static bool take_word(const char **at, const char *const *words)
{
    const char *start = *at;
    while (is_blank(*start))
        start++;
    const char *end = after_letters(start);
    if (end == start || !text_is_one_of(text_between(start, end), words))
        return false;
    *at = end;
    return true;
}

/* Takes a whole number up to `most`, of `fewest` to `width` digits. */
static bool take_number(const char **at, int fewest, int width, int most, int *number)
{
    int value = 0, digits = 0;
    for (; digits <= width && is_digit((*at)[digits]); digits++)
        value = 10 * value + (*at)[digits] - '0';
    if (digits < fewest || digits > width || value > most)
        return false;
    *at += digits;
    *number = value;
    return true;
}

/* Takes one of `count` names, cut short anywhere from its third letter on, as in "Sept" and
 * "Thurs".
 */
static bool take_name(const char **at, nl_item first, int count, int *place)
{
    const size_t length = (size_t)(after_letters(*at) - *at);
    for (int k = 0; k < count && length >= 3; k++) {
        if (strncasecmp(nl_langinfo(first + k), *at, length) == 0) {
            *at += length;
            *place = k;
            return true;
        }
    }
    return false;
}

static bool take_field(const char **at, char field, struct tm *day)
{
    static const char *const ordinals[] = {"st", "nd", "rd", "th", NULL};
    if (field == 'b')
        return take_name(at, MON_1, MONTHS, &day->tm_mon);
    int number = 0;
    if (field == 'Y' && take_number(at, 4, 4, 9999, &number))
        day->tm_year = number - 1900;
    else if (field == 'y' && take_number(at, 2, 2, 99, &number))
        day->tm_year = number < FIRST_SHORT_YEAR ? number + 100 : number;
    else if (field == 'd' && take_number(at, 1, 2, 31, &number) && number)
        day->tm_mday = number;
    else if ((field == 'm' || field == 'M') &&
             take_number(at, field == 'M' ? 2 : 1, 2, MONTHS, &number) && number)
        day->tm_mon = number - 1;
    else
        return false;
    take_word(at, ordinals);
    return true;
}

/* Returns where the day ends, or NULL if its fields are not in that order. */
static const char *scan_day(const char *start, const char *order, struct tm *day)
{
    *day = (struct tm){.tm_mday = 1};
    saew_name gaps[2] = {0};
    const char *at = start;
    for (size_t place = 0; order[place]; place++) {
        if (place) {
            gaps[place - 1] = text_between(at, after_punctuation(at));
            at = text_end(gaps[place - 1]);
        }
        if (!take_field(&at, order[place], day))
            return NULL;
    }
    /* A month alone, "2024-01" or "Jan 2024", is its first day, and has no time after it. */
    if (!gaps[1].text)
        return !*at && (order[0] == 'b' || text_equals(gaps[0], text_of("-"))) ? at : NULL;
    if (strchr(order, 'b'))
        return at;
    /* Three numbers have the same mark between them, and "1.2.10" is a version. */
    size_t digits = 0;
    for (; start < at; start++)
        digits += is_digit(*start);
    const char mark = gaps[0].text[0];
    const bool marked = mark == '/' || ((mark == '-' || mark == '.') && digits >= 6);
    return marked && text_equals(gaps[0], gaps[1]) ? at : NULL;
}

static const char *scan_day_in(const char *start, const char *const *orders, struct tm *day)
{
    const char *end = NULL;
    while (*orders && !end)
        end = scan_day(start, *orders++, day);
    return end;
}

/* Reads all of "H:MM[:SS[.S]] [AM|PM] [ZONE]", into seconds since midnight and `clock`. */
static bool parse_time(const char *at, double *seconds, struct tm *clock)
{
    static const char *const morning[] = {"am", NULL};
    static const char *const afternoon[] = {"pm", NULL};
    static const char *const universal[] = {"z", "utc", "gmt", NULL};
    /* 24:00 ends a day. */
    *clock = (struct tm){.tm_hour = 24};
    if (strncmp(at, "24", 2) == 0)
        at += 2;
    else if (!take_number(&at, 1, 2, 23, &clock->tm_hour))
        return false;
    if (*at++ != ':' || !take_number(&at, 2, 2, 59, &clock->tm_min))
        return false;
    *seconds = 0;
    if (at[0] == ':' && is_digit(at[1]))
        at = decimal_scan(at + 1, at + strlen(at), seconds);
    if (*seconds >= 61)
        return false;
    if (take_word(&at, morning))
        clock->tm_hour %= 12;
    else if (take_word(&at, afternoon))
        clock->tm_hour = clock->tm_hour % 12 + 12;
    *seconds += (clock->tm_hour * 60 + clock->tm_min) * 60;
    take_word(&at, universal);
    if (*at)
        at = strptime(text_trim(text_of(at)).text, "%z", clock);
    return at && !*at && *seconds <= SECONDS_A_DAY;
}

/* To the first of a month, given as in struct tm. timegm would do, but it reads the time zone's
 * file and takes a lock that all threads share. Years start in March here, so that the leap day is
 * their last, and 400 are added, so that none is negative. */
static int days_since_1970(int tm_year, int tm_mon)
{
    const int days_before_1970 = 719468 + 146097;
    const int months = (tm_year + 1900 + 400) * MONTHS + tm_mon - 2;
    const int year = months / MONTHS, month = months % MONTHS;
    return 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 -
           days_before_1970;
}

bool date_parse(saew_name text, bool day_first, struct date *date)
{
    char copy[DATE_LENGTH_LIMIT + 1] = "";
    if (text.length > DATE_LENGTH_LIMIT || !text_has_digit(text))
        return false;
    struct buffer plain = {0};
    text = text_plain_spaces(text, &plain);
    const char *start = memcpy(copy, text.text, text.length);
    buffer_free(&plain);
    struct tm day = {0};
    struct tm clock = {0};
    double seconds = 0;
    if (parse_time(start, &seconds, &clock)) {
        *date = (struct date){.days = seconds / SECONDS_A_DAY, .hour = clock.tm_hour % 24};
        return true;
    }
    if (take_name(&start, DAY_1, WEEKDAYS, &day.tm_wday))
        start = after_punctuation(start);
    const char *end = scan_day_in(start, day_first ? day_first_orders : month_first_orders, &day);
    if (!end && !(end = scan_day_in(start, other_orders, &day)))
        return false;
    clock = (struct tm){0};
    seconds = 0;
    const char *time = *end == 'T' ? end + 1 : after_punctuation(end);
    if (*end && (time == end || !parse_time(time, &seconds, &clock)))
        return false;
    const int days = days_since_1970(day.tm_year, day.tm_mon) + day.tm_mday - 1;
    const double midnight = (double)days * SECONDS_A_DAY;
    day.tm_wday = (days % WEEKDAYS + WEEKDAYS + THURSDAY) % WEEKDAYS;
    *date = (struct date){.days = (midnight + seconds - (double)clock.tm_gmtoff) / SECONDS_A_DAY,
                          .month = month_name(&day),
                          .weekday = weekday_name(&day),
                          .hour = clock.tm_hour % 24};
    return days < days_since_1970(day.tm_year, day.tm_mon + 1);
}
