#include "cell.h"

const char *const kind_names[KINDS] = {
    [KIND_UNKNOWN] = "empty",     [KIND_NUMBER] = "number", [KIND_DATE] = "date",
    [KIND_CATEGORY] = "category", [KIND_TEXT] = "text",
};
const char *const calendar_suffixes[CALENDAR_PARTS] = {".month", ".weekday", ".hour"};
const char *const decimal_names[2] = {"point", "comma"};
const char *const date_order_names[2] = {"dmy", "mdy"};

enum way way_named(saew_name name, const char *const names[2])
{
    if (text_equals(name, text_of(names[WAY_FIRST])))
        return WAY_FIRST;
    return text_equals(name, text_of(names[WAY_SECOND])) ? WAY_SECOND : WAY_UNKNOWN;
}

const char decimal_marks[2] = {'.', ','};

bool cell_is_missing(saew_name text, enum kind kind)
{
    static const char *const anywhere[] = {"?",    "na",   "n/a", "#n/a", "nan",
                                           "null", "<na>", "\\n", NULL};
    /* These are missing values only among numbers and dates. Elsewhere each may be a category. */
    static const char *const among_numbers[] = {"none", "nat", "-", "--", ".", "\u2013", NULL};
    /* None of those words is longer, or ends in a digit. */
    if (!text.length || text.length > strlen("null") || is_digit(text.text[text.length - 1]))
        return !text.length;
    return text_is_one_of(text, anywhere) ||
           (kind != KIND_CATEGORY && kind != KIND_TEXT && text_is_one_of(text, among_numbers));
}

bool cell_read_quantities(saew_name text, struct readings *readings)
{
    const bool is_whole = text_is_digits(text); /* and so the same with either mark */
    for (int way = 0; way < 2; way++)
        readings->is_quantity[way] =
            quantity_parse(text, decimal_marks[is_whole ? 0 : way], &readings->quantity[way]);
    return readings->is_quantity[0] || readings->is_quantity[1];
}

bool cell_read_dates(saew_name text, struct readings *readings)
{
    for (int way = 0; way < 2; way++)
        readings->is_date[way] = date_parse(text, way == WAY_FIRST, &readings->date[way]);
    return readings->is_date[0] || readings->is_date[1];
}

enum kind cell_kind(saew_name text)
{
    struct readings readings;
    if (cell_is_missing(text, KIND_UNKNOWN))
        return KIND_UNKNOWN;
    if (cell_read_quantities(text, &readings) &&
        !readings.quantity[!readings.is_quantity[0]].unit.length)
        return KIND_NUMBER;
    return cell_read_dates(text, &readings) ? KIND_DATE : KIND_CATEGORY;
}
