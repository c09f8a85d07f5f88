#include "doubts.h"

#include <ctype.h>

enum {
    TEXT_FEWEST_CELLS = 5,
    TEXT_SPACES = 2, /* in a cell, on average */
    TEXT_BYTES = 45, /* likewise, for scripts that have no spaces */
    TEXT_DISTINCT = 100,
    ID_FEWEST_CELLS = 20,
    ID_DIGITS = 6,
};

static bool is_free_text(const struct evidence *evidence)
{
    const bool is_long = evidence->spaces >= TEXT_SPACES * evidence->cells ||
                         evidence->bytes >= TEXT_BYTES * evidence->cells;
    return is_long && evidence->cells >= TEXT_FEWEST_CELLS &&
           (2 * evidence->distinct > evidence->compared || evidence->distinct > TEXT_DISTINCT);
}

static bool seldom_repeats(const struct evidence *evidence)
{
    return evidence->compared >= ID_FEWEST_CELLS &&
           evidence->distinct >= evidence->compared - evidence->compared / ID_FEWEST_CELLS;
}

bool doubts_hold_no_categories(const struct column *column)
{
    return is_free_text(&column->evidence) || seldom_repeats(&column->evidence);
}

/* Whether the name's last word says so, as in "id", "user_id", "userId" and "zip code". */
static bool is_named_as_id(saew_name name)
{
    static const char *const words[] = {"id", "code", "zip", "zipcode", "postcode", "userid", NULL};
    size_t start = name.length;
    while (start && is_letter(name.text[start - 1])) {
        start--;
        if (start && isupper((unsigned char)name.text[start]) &&
            islower((unsigned char)name.text[start - 1]))
            break;
    }
    return text_is_one_of(text_between(name.text + start, text_end(name)), words);
}

static const char *doubt_of_numbers(const struct column *column)
{
    const struct evidence *evidence = &column->evidence;
    if (evidence->has_fraction || evidence->quantities || evidence->cells < ID_FEWEST_CELLS / 2)
        return NULL;
    if (evidence->distinct == evidence->compared &&
        evidence->most - evidence->least + 1 == evidence->cells)
        return "only numbers the rows; leave it out with --ignore, unless it stands for time";
    const bool are_codes = seldom_repeats(evidence) && evidence->least_digits >= ID_DIGITS &&
                           evidence->least_digits == evidence->most_digits;
    if (are_codes || (is_named_as_id(text_of_json(column->name)) && evidence->distinct > 2))
        return "is read as numbers, but looks like ids; if so, name it in --categorical or "
               "--ignore";
    return NULL;
}

static const char *doubt_of_categories(const struct column *column)
{
    const struct evidence *evidence = &column->evidence;
    if (is_free_text(evidence))
        return "is read as categories, but looks like free text; name it in --text to learn from "
               "its words, or in --ignore";
    if (seldom_repeats(evidence))
        return "is read as categories, but they seldom repeat, like ids; leave it out with "
               "--ignore, or name it in --text or --categorical";
    if (evidence->numbers && evidence->numbers >= evidence->words)
        return "is read as categories, since it has codes or words among its numbers; correct them "
               "if it is to be numbers, or name it in --categorical";
    return NULL;
}

void doubts_tell(struct columns *columns, const struct column *column)
{
    const char *doubt = column->kind == KIND_NUMBER     ? doubt_of_numbers(column)
                        : column->kind == KIND_CATEGORY ? doubt_of_categories(column)
                                                        : NULL;
    if (doubt)
        column_warn(columns, "\"%.*s\" %s", QUOTED(text_of_json(column->name)), doubt);
}
