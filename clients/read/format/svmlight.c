/* svmlight text: LABEL [qid:N] [cost:WEIGHT] INDEX:VALUE... [# comment] */
#include <math.h>

#include "clients/records/text/number.h"
#include "format.h"

static int open_svmlight(struct parser *parser, saew_error *error)
{
    const char *task = parser->options.task;
    if (task && strcmp(task, "qid") != 0)
        return error_set(error, SAEW_INVALID, "svmlight has no columns; its only --task is qid");
    if (parser->options.ignore)
        return error_set(error, SAEW_INVALID, "--ignore does not apply to svmlight");
    if (parser->options.cross)
        return error_set(error, SAEW_INVALID,
                         "--cross A,B names columns or namespaces, and svmlight has neither");
    return refuse_table_options(parser, "svmlight", error);
}

static int read_label(struct parser *parser, saew_name word, saew_error *error)
{
    double label = 0;
    const bool is_number = number_parse(word, &label);
    if (!is_number && text_has(word, ','))
        return error_set(error, SAEW_MALFORMED,
                         "\"%.*s\" is a list of labels, and multilabel files are not supported",
                         QUOTED(word));
    if (is_number || labels_have_classes(&parser->labels) || parser->options.features_only)
        return parser_set_label(parser, word, label, error);
    return error_set(error, SAEW_MALFORMED,
                     "the label \"%.*s\" is not a number; if this is not svmlight, give --format",
                     QUOTED(word));
}

/* Reads a word that read_plain_pairs() did not take: a qid, a cost, or a mistake to report. */
static int read_other_word(struct parser *parser, saew_name word, saew_error *error)
{
    saew_name written = word;
    const saew_name key = text_take_until(&written, ':');
    if (text_equals(key, text_of("qid")) && text_is_digits(written)) {
        if (parser->options.task)
            buffer_append(&parser->rows.tasks.bytes, written);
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
        return parser_set_weight(parser, written, value, error);
    if (!decimal_scan_index(key.text, text_end(key), &index))
        return error_set(error, SAEW_MALFORMED, "the index %.*s is past the limit of 2^63 - 1",
                         QUOTED(key));
    if (fabs(value) > MODEL_LARGEST_VALUE)
        return refuse_large_value(word, error);
    return rows_add_index(&parser->rows, index, value) ? SAEW_OK : error_no_memory(error);
}

/* The hot loop. Returns where the first word that is no valid INDEX:VALUE starts. */
static const char *read_plain_pairs(struct rows *rows, const char *at, const char *end)
{
    for (;;) {
        const char *word = skip_blanks(at, end);
        uint64_t index = 0;
        double value = 1;
        at = decimal_scan_index(word, end, &index);
        if (!at || at == end || *at++ != ':')
            return word;
        const bool is_indicator = at < end && *at == '1' && (at + 1 == end || is_blank(at[1]));
        at = is_indicator ? at + 1 : decimal_scan(at, end, &value);
        if (!at || (at != end && !is_blank(*at)) || fabs(value) > MODEL_LARGEST_VALUE ||
            !rows_add_index(rows, index, value))
            return word;
    }
}

static int read_svmlight_row(struct parser *parser, saew_error *error)
{
    saew_name rest;
    saew_name first;
    do {
        saew_name line;
        const int code = parser_line_of_words(parser, &line, error);
        if (code || !line.text)
            return code;
        rest = text_take_until(&line, '#');
        first = text_take_word(&rest);
    } while (!first.length);

    const char *end = text_end(rest);
    int code = text_has(first, ':') ? read_other_word(parser, first, error)
                                    : read_label(parser, first, error);
    while (!code) {
        rest = text_between(read_plain_pairs(&parser->rows, rest.text, end), end);
        if (!rest.length)
            break;
        code = read_other_word(parser, text_take_word(&rest), error);
    }
    return code;
}

const struct format svmlight_format = {
    .named = false, .open = open_svmlight, .read_row = read_svmlight_row};
