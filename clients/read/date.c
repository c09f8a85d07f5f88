#include "date.h"

#include <strings.h>
#include <time.h>

#include "number.h"

enum {
    DATE_LENGTH_LIMIT = 64,
    SECONDS_A_DAY = 86400,
    ABBREVIATION = 3,
    CENTURY_PIVOT = 69, /* as in POSIX: 68 is 2068, and 69 is 1969 */
};

const char *const month_names[12] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
const char *const weekday_names[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                      "Friday", "Saturday", "Sunday"};

/* A run of digits, or a month's name, which has no digits. */
struct part {
    int value;
    int digits;
};

struct time_of_day {
    int hour;
    double seconds;
    int zone_seconds;
};

static struct part take_number(saew_name *text, int most_digits)
{
    struct part part = {0};
    for (; part.digits < most_digits && text->length && is_digit(*text->text); part.digits++) {
        part.value = part.value * 10 + (*text->text++ - '0');
        text->length--;
    }
    return part;
}

static saew_name take_letters(saew_name *text)
{
    const char *start = text->text;
    for (; text->length && is_letter(*text->text); text->length--)
        text->text++;
    return text_between(start, text->text);
}

/* Takes one of `names`, whole or cut short, and gives its place, or -1. */
static int take_name(saew_name *text, const char *const *names, int count)
{
    saew_name rest = *text;
    const saew_name word = take_letters(&rest);
    for (int place = 0; place < count && word.length >= ABBREVIATION; place++) {
        if (strncasecmp(names[place], word.text, word.length) == 0) {
            *text = rest;
            return place;
        }
    }
    return -1;
}

static bool take_word(saew_name *text, const char *const *words)
{
    saew_name rest = text_trim(*text);
    if (!text_is_one_of(take_letters(&rest), words))
        return false;
    *text = rest;
    return true;
}

static saew_name take_punctuation(saew_name *text)
{
    const char *start = text->text;
    for (; text->length && text_has(text_of("-/., "), *text->text); text->length--)
        text->text++;
    return text_between(start, text->text);
}

static bool take_part(saew_name *text, struct part *part)
{
    static const char *const ordinals[] = {"st", "nd", "rd", "th", NULL};
    *part = take_number(text, 4);
    if (part->digits) {
        take_word(text, ordinals);
        return true;
    }
    part->value = take_name(text, month_names, 12) + 1;
    return part->value > 0;
}

static bool set_day(struct tm *day, struct part year, struct part month, struct part day_of_month)
{
    if ((year.digits != 4 && year.digits != 2) || month.digits > 2 || !day_of_month.digits ||
        day_of_month.digits > 2)
        return false;
    if (year.digits == 2)
        year.value += year.value < CENTURY_PIVOT ? 2000 : 1900;
    *day = (struct tm){
        .tm_year = year.value - 1900, .tm_mon = month.value - 1, .tm_mday = day_of_month.value};
    /* timegm moves a day that does not exist, such as 30 February, into another month. */
    timegm(day);
    return day->tm_mon == month.value - 1 && day->tm_mday == day_of_month.value;
}

/* "2024-01" and "Jan 2024" stand for the first of the month. */
static bool set_month(struct tm *day, struct part first, saew_name between, struct part second)
{
    const struct part one = {1, 1};
    if (first.digits == 4 && second.digits == 2 && text_equals(between, text_of("-")))
        return set_day(day, first, second, one);
    return !first.digits && second.digits == 4 && set_day(day, second, first, one);
}

static bool take_day(saew_name *text, bool day_first, struct tm *day)
{
    if (take_name(text, weekday_names, 7) >= 0)
        take_punctuation(text);
    struct part first;
    struct part second;
    struct part third;
    if (!take_part(text, &first))
        return false;
    const saew_name between = take_punctuation(text);
    if (!take_part(text, &second))
        return false;
    if (!text->length)
        return set_month(day, first, between, second);
    const saew_name after = take_punctuation(text);
    if (!take_part(text, &third))
        return false;
    if (first.digits && second.digits) {
        if (!between.length || !text_has(text_of("-/."), between.text[0]) ||
            !text_equals(between, after))
            return false;
        /* "1.2.10" is a version. */
        if (between.text[0] != '/' && first.digits + second.digits + third.digits < 6)
            return false;
    }
    if (first.digits == 4)
        return set_day(day, first, second, third);
    if (!second.digits || (first.digits && day_first))
        return set_day(day, third, second, first);
    return set_day(day, third, first, second);
}

static bool take_zone(saew_name *text, int *seconds)
{
    static const char *const universal[] = {"z", "utc", "gmt", NULL};
    take_word(text, universal);
    *text = text_trim(*text);
    const bool west = text_take_prefix(text, "-");
    if (!west && !text_take_prefix(text, "+"))
        return true;
    const struct part hours = take_number(text, 2);
    text_take_prefix(text, ":");
    *seconds = (hours.value * 60 + take_number(text, 2).value) * (west ? -60 : 60);
    return hours.digits == 2;
}

static bool take_seconds(saew_name *text, double *seconds)
{
    if (!text_take_prefix(text, ":"))
        return true;
    const char *end = text->length && is_digit(*text->text)
                          ? number_scan(text->text, text_end(*text), seconds)
                          : NULL;
    if (end)
        *text = text_between(end, text_end(*text));
    return end && *seconds < 61;
}

static bool parse_time(saew_name text, struct time_of_day *time)
{
    static const char *const morning[] = {"am", NULL};
    static const char *const afternoon[] = {"pm", NULL};
    const struct part hour = take_number(&text, 2);
    if (!hour.digits || !text_take_prefix(&text, ":"))
        return false;
    const struct part minute = take_number(&text, 2);
    double seconds = 0;
    if (hour.value > 24 || minute.digits != 2 || minute.value > 59 ||
        !take_seconds(&text, &seconds))
        return false;
    time->hour = hour.value;
    if (take_word(&text, morning))
        time->hour = hour.value % 12;
    else if (take_word(&text, afternoon))
        time->hour = hour.value % 12 + 12;
    time->seconds = (time->hour * 60 + minute.value) * 60 + seconds;
    return time->seconds <= SECONDS_A_DAY && take_zone(&text, &time->zone_seconds) && !text.length;
}

bool date_parse(saew_name text, bool day_first, struct date *date)
{
    if (text.length > DATE_LENGTH_LIMIT)
        return false;
    struct time_of_day time = {0};
    if (parse_time(text, &time)) {
        *date = (struct date){.days = time.seconds / SECONDS_A_DAY, .hour = time.hour % 24};
        return true;
    }
    time = (struct time_of_day){0};
    struct tm day;
    if (!take_day(&text, day_first, &day))
        return false;
    if (text.length) {
        if (!text_take_prefix(&text, "T") && !take_punctuation(&text).length)
            return false;
        if (!parse_time(text, &time))
            return false;
    }
    *date = (struct date){
        .days = ((double)timegm(&day) + time.seconds - time.zone_seconds) / SECONDS_A_DAY,
        .has_day = true,
        .month = day.tm_mon,
        .weekday = (day.tm_wday + 6) % 7,
        .hour = time.hour % 24,
    };
    return true;
}
