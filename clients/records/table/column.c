#include "column.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    LISTED_COLUMNS = 8,
    MOST_WARNINGS = 12,
};

struct column *column_find(const struct columns *columns, saew_name name)
{
    const uint32_t place = map_find_name(&columns->names, name);
    return place == MAP_ABSENT ? NULL : columns->at[place];
}

int column_refuse_absent(struct columns *columns, const char *whose, saew_name wanted,
                         saew_error *error)
{
    struct buffer *list = &columns->scratch[2];
    list->length = 0;
    buffer_append(list, text_of(columns->count ? "" : "none"));
    for (size_t place = 0; place < columns->count && place < LISTED_COLUMNS; place++) {
        const saew_name name = text_of_json(columns->at[place]->name);
        buffer_append(list, text_of(place ? ", " : ""));
        buffer_append(list, (saew_name){name.text, (size_t)text_quoted_length(name)});
    }
    return error_set(error, SAEW_INVALID, "there is no column \"%.*s\" (%s); the %s has %.*s%s",
                     QUOTED(wanted), whose, columns->parser->name ? "file" : "table",
                     (int)list->length, buffer_text(list).text,
                     columns->count > LISTED_COLUMNS ? ", ..." : "");
}

void column_warn(struct columns *columns, const char *format, ...)
{
    if (++columns->warnings == MOST_WARNINGS + 1)
        parser_note(columns->parser, "warning: there are more such columns");
    if (columns->warnings > MOST_WARNINGS)
        return;
    saew_error warning;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    parser_note(columns->parser, "warning: %s", warning.message);
}

bool column_is_missing(struct columns *columns, saew_name text, enum kind kind)
{
    if (!columns->missing || !text.length)
        return cell_is_missing(text, kind);
    const saew_name key = text_fold(text, &columns->scratch[0]);
    for (size_t place = 0; place < json_array_size(columns->missing); place++)
        if (text_equals(key, text_of_json(json_array_get(columns->missing, place))))
            return true;
    return false;
}

int column_spell_category(struct columns *columns, struct column *column, saew_name *text,
                          saew_error *error)
{
    const struct parser *parser = columns->parser;
    bool is_new = false;
    if (text->length > NAME_LIMIT)
        return SAEW_OK;
    if (!categories_spell(&column->categories, &columns->speller, parser->row.line, text, &is_new))
        return error_no_memory(error);
    if (is_new && column->categories.complete && columns->speller.frozen && !column->warned &&
        column->role != COLUMN_TASK) {
        column->warned = true;
        column_warn(columns,
                    "%s: training never saw \"%.*s\" in \"%.*s\"%s, so it has no "
                    "weight; check its spelling, or train on rows that have it",
                    parser_place(parser).text, QUOTED(*text), QUOTED(text_of_json(column->name)),
                    column->categories.has_rare ? ", or only once" : "");
    }
    return SAEW_OK;
}
