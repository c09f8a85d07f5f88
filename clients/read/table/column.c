#include "column.h"

enum {
    /* Spellings are remembered for this many categories, so that memory stays bounded. */
    COLUMN_SPELLINGS = 256,
    FILE_SPELLINGS = 100000,
    LISTED_COLUMNS = 8,
};

/* Always put in lower case, since each tool writes them in its own. */
static const char *const truth_values[] = {"true", "false", NULL};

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
    for (size_t place = 0; place < columns->count && place < LISTED_COLUMNS; place++) {
        const saew_name name = text_of_json(columns->at[place]->name);
        buffer_append(list, text_of(place ? ", " : ""));
        buffer_append(list, (saew_name){name.text, (size_t)text_quoted_length(name)});
    }
    return error_set(error, SAEW_INVALID, "there is no column \"%.*s\" (%s); the file has %.*s%s",
                     QUOTED(wanted), whose, (int)list->length, buffer_text(list).text,
                     columns->count > LISTED_COLUMNS ? ", ..." : "");
}

static saew_name spell(struct columns *columns, const struct column *column, saew_name text)
{
    const saew_name key = text_fold(text, &columns->scratch[0]);
    const json_t *spelling = json_object_getn(column->spellings, key.text, key.length);
    return spelling ? text_of_json(spelling) : (saew_name){0};
}

int column_add_spelling(struct columns *columns, struct column *column, saew_name text,
                        saew_error *error)
{
    if (spell(columns, column, text).text)
        return SAEW_OK;
    const saew_name key = text_fold(text, &columns->scratch[0]);
    if (!column->spellings)
        column->spellings = json_object();
    columns->spellings++;
    if (json_object_setn_new_nocheck(column->spellings, key.text, key.length, json_of_text(text)))
        return error_no_memory(error);
    return SAEW_OK;
}

int column_spell_category(struct columns *columns, struct column *column, saew_name *text,
                          saew_error *error)
{
    /* pandas writes the code 12 as 12.0. */
    saew_name whole = *text;
    if ((text_take_suffix(&whole, ".0") || text_take_suffix(&whole, ",0")) && text_is_digits(whole))
        *text = whole;
    for (const char *const *truth = truth_values; *truth; truth++)
        if (text_is_one_of(*text, (const char *const[]){*truth, NULL}))
            *text = text_of(*truth);
    if (text->length > NAME_LIMIT || text_is_digits(*text))
        return SAEW_OK;
    const saew_name known = spell(columns, column, *text);
    *text = known.text ? known : text_compose(*text, &columns->scratch[1]);
    if (known.text || json_object_size(column->spellings) >= COLUMN_SPELLINGS ||
        columns->spellings >= FILE_SPELLINGS)
        return SAEW_OK;
    return column_add_spelling(columns, column, *text, error);
}
