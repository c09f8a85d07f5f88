/* svmlight text: LABEL [qid:N] [cost:WEIGHT] INDEX:VALUE... [# comment] */
#include <math.h>

#include "format.h"
#include "scan.h"

enum {
    SAFE_INDEX_DIGITS = 18
}; /* any index this short is under 2^63 */

static int open_svmlight(struct reader *reader, saew_error *error)
{
    const char *task = reader->options.task;
    if (task && strcmp(task, "qid") != 0)
        return error_set(error, SAEW_INVALID, "svmlight has no columns; its only --task is qid");
    if (reader->options.ignore)
        return error_set(error, SAEW_INVALID, "--ignore does not apply to svmlight");
    return refuse_table_options(reader, error);
}

static int read_label(struct reader *reader, saew_name word, saew_error *error)
{
    double label = 0;
    const bool is_number = number_parse(word, &label);
    if (!is_number && text_has(word, ','))
        return error_set(error, SAEW_MALFORMED,
                         "\"%.*s\" is a list of labels, and multilabel files are not supported",
                         QUOTED(word));
    if (is_number || labels_have_classes(&reader->labels) || reader->options.features_only)
        return reader_set_label(reader, word, label, error);
    return error_set(error, SAEW_MALFORMED,
                     "the label \"%.*s\" is not a number; if this is not svmlight, give --format",
                     QUOTED(word));
}

static bool parse_index(saew_name text, uint64_t *index)
{
    *index = 0;
    for (size_t at = 0; at < text.length; at++) {
        const uint64_t digit = (uint64_t)(text.text[at] - '0');
        if (*index > (INT64_MAX - digit) / 10)
            return false;
        *index = *index * 10 + digit;
    }
    return true;
}

/* Whatever read_plain_pairs stopped at: a rarer form, or a mistake. */
static int read_other_word(struct reader *reader, saew_name word, saew_error *error)
{
    saew_name written = word;
    const saew_name key = text_take_until(&written, ':');
    if (text_equals(key, text_of("qid")) && text_is_digits(written)) {
        if (reader->options.task)
            buffer_append(&reader->rows.tasks, written);
        return SAEW_OK;
    }
    const bool is_cost = text_equals(key, text_of("cost"));
    if (!text_has(word, ':') || !(is_cost || text_is_digits(key)))
        return error_set(error, SAEW_MALFORMED,
                         "\"%.*s\" is not INDEX:VALUE, with an index of 0 or more", QUOTED(word));
    double value = 0;
    uint64_t index = 0;
    if (!number_parse(written, &value))
        return error_set(error, SAEW_MALFORMED, "the value in \"%.*s\" is not a finite number",
                         QUOTED(word));
    if (is_cost)
        return reader_set_weight(reader, written, value, error);
    if (!parse_index(key, &index))
        return error_set(error, SAEW_MALFORMED, "the index %.*s is past the limit of 2^63 - 1",
                         QUOTED(key));
    if (fabs(value) > VALUE_LIMIT)
        return refuse_large_value(word, error);
    return rows_add_index(&reader->rows, index, value) ? SAEW_OK : error_no_memory(error);
}

/* The hot loop. Returns where the first word that it cannot take starts. It relies on the byte at
 * `end` being no digit, blank or colon. */
static const char *read_plain_pairs(struct rows *rows, const char *at, const char *end)
{
    for (;;) {
        while (is_blank(*at))
            at++;
        const char *word = at;
        uint64_t index = 0;
        at = scan_run(at, &index);
        if (*at != ':' || at == word || at - word > SAFE_INDEX_DIGITS)
            return word;
        double value = 0;
        at = scan_number(at + 1, end, &value);
        if (!at || (at != end && !is_blank(*at)) || fabs(value) > VALUE_LIMIT ||
            !rows_add_index(rows, index, value))
            return word;
    }
}

static int read_svmlight_row(struct reader *reader, saew_error *error)
{
    saew_name rest;
    saew_name first;
    do {
        saew_name line;
        const int code = reader_line(reader, &line, error);
        if (code || !line.text)
            return code;
        rest = text_take_until(&line, '#');
        first = text_take_word(&rest);
    } while (!first.length);

    const char *end = text_end(rest);
    int code = text_has(first, ':') ? read_other_word(reader, first, error)
                                    : read_label(reader, first, error);
    while (!code) {
        rest = text_between(read_plain_pairs(&reader->rows, rest.text, end), end);
        if (!rest.length)
            break;
        code = read_other_word(reader, text_take_word(&rest), error);
    }
    return code;
}

const struct format svmlight_format = {"svmlight", false, open_svmlight, read_svmlight_row, NULL};
