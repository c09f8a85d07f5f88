#include "parser.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "clients/records/text/number.h"

void parser_note(const struct parser *parser, const char *format, ...)
{
    if (!parser->options.note)
        return;
    saew_error note;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(note.message, sizeof note.message, format, arguments);
    va_end(arguments);
    if (parser->name)
        error_wrap(&note, SAEW_OK, "%s", parser->name);
    parser->options.note(parser->options.note_context, note.message);
}

struct place parser_place(const struct parser *parser)
{
    struct place place;
    (void)snprintf(place.text, sizeof place.text, "%s %" PRIu64, parser->name ? "line" : "row",
                   parser->row.line - parser->first_line);
    return place;
}

int parser_miss_name(const struct parser *parser, const char *flag, saew_name name,
                     saew_error *error)
{
    if (*parser->ended && !parser->options.schema)
        return error_set(error, SAEW_INVALID, "no row has \"%.*s\" (%s)", QUOTED(name), flag);
    parser_note(parser, "warning: the first rows have no \"%.*s\" (%s)", QUOTED(name), flag);
    return SAEW_OK;
}

int refuse_large_value(saew_name text, saew_error *error)
{
    return error_set(error, SAEW_MALFORMED, "\"%.*s\" is past the limit of 1e30 in size",
                     QUOTED(text));
}

int refuse_table_options(const struct parser *parser, const char *format, saew_error *error)
{
    const struct reader_options *options = &parser->options;
    const char *flag = options->target        ? "target"
                       : options->weight      ? "weight"
                       : options->count       ? "count"
                       : options->offset      ? "offset"
                       : options->exposure    ? "exposure"
                       : options->text        ? "text"
                       : options->categorical ? "categorical"
                       : options->id          ? "id"
                                              : NULL;
    if (!flag)
        return SAEW_OK;
    return error_set(error, SAEW_INVALID,
                     "--%s names a column, but %s has none; if the file is a table, give --format",
                     flag, format);
}

int parser_set_weight(struct parser *parser, saew_name text, double weight, saew_error *error)
{
    if (parser->options.features_only)
        return SAEW_OK;
    if (weight < 0)
        return error_set(error, SAEW_MALFORMED, "the weight %.*s is negative", QUOTED(text));
    parser->row.weight = weight;
    return weight > MODEL_LARGEST_VALUE ? refuse_large_value(text, error) : SAEW_OK;
}

int parser_set_count(struct parser *parser, saew_name text, double count, saew_error *error)
{
    parser->row.count = count;
    if (count == 0 || is_row_count(count))
        return SAEW_OK;
    return error_set(
        error, SAEW_MALFORMED,
        "the count %.*s is not a whole number from 0 to 10^15; for other weights, use --weight",
        QUOTED(text));
}

int parser_add_offset(struct parser *parser, saew_name text, double offset, saew_error *error)
{
    parser->row.offset += offset;
    return fabs(parser->row.offset) > MODEL_LARGEST_VALUE ? refuse_large_value(text, error)
                                                          : SAEW_OK;
}

int parser_add_exposure(struct parser *parser, saew_name text, double exposure, saew_error *error)
{
    if (exposure < 0)
        return error_set(error, SAEW_MALFORMED, "the exposure %.*s is negative", QUOTED(text));
    parser->row.unexposed = exposure == 0;
    return parser_add_offset(parser, text, fmax(log(exposure), -MODEL_LARGEST_VALUE), error);
}

int parser_set_label(struct parser *parser, saew_name text, double label, saew_error *error)
{
    if (parser->options.features_only)
        return SAEW_OK;
    parser->row.labelled = true;
    parser->row.label = label;
    if (labels_have_classes(&parser->labels))
        return labels_read_class(&parser->labels, text, &parser->row.label, error);
    if (fabs(label) > MODEL_LARGEST_VALUE)
        return refuse_large_value(text, error);
    if (labels_is_rate(&parser->labels, label))
        return SAEW_OK;
    return labels_read_number(&parser->labels, text, &parser->row.label, error);
}
