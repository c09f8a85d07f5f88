/* What training says of one column is a "hint": the column's entry in the schema or, with no
 * schema, one made up from the names of the model's weights. `hints` has three indices of them:
 * "exact" by name, "folded" by the name in folded case, and "used" for those that the file has. */
#include "schema.h"

#include <math.h>

#include "encode.h"

static const char *const kind_names[] = {
    [KIND_UNKNOWN] = "empty",
    [KIND_NUMBER] = "number",
    [KIND_DATE] = "date",
    [KIND_CATEGORY] = "category",
};
static const char ignored_name[] = "ignored";

static saew_name field(const json_t *object, const char *key)
{
    return text_of_json(json_object_get(object, key));
}

static enum kind kind_in(const json_t *hint)
{
    enum kind kind = KIND_CATEGORY;
    while (kind != KIND_UNKNOWN && !text_equals(field(hint, "type"), text_of(kind_names[kind])))
        kind--;
    return kind;
}

static bool is_ignored(const json_t *hint)
{
    return text_equals(field(hint, "type"), text_of(ignored_name));
}

static bool is_valid_column(const json_t *hint)
{
    const bool typed = kind_in(hint) != KIND_UNKNOWN || is_ignored(hint) ||
                       text_equals(field(hint, "type"), text_of(kind_names[KIND_UNKNOWN]));
    return typed && json_is_string(json_object_get(hint, "name")) &&
           fabs(json_number_value(json_object_get(hint, "fill"))) <= MODEL_LARGEST_VALUE;
}

int schema_check(const json_t *schema, saew_error *error)
{
    const json_t *list = json_object_get(schema, "columns");
    if ((schema && !json_is_object(schema)) || (list && !json_is_array(list)))
        return error_set(error, SAEW_INVALID, "the model's \"layout\" is damaged");
    for (size_t place = 0; place < json_array_size(list); place++)
        if (!is_valid_column(json_array_get(list, place)))
            return error_set(error, SAEW_INVALID, "column %zu of the model's \"layout\" is damaged",
                             place + 1);
    return SAEW_OK;
}

static json_t *find_hint(const struct columns *columns, const char *index, saew_name name)
{
    return json_object_getn(json_object_get(columns->hints, index), name.text, name.length);
}

static bool index_hint(struct columns *columns, json_t *hint)
{
    const saew_name name = field(hint, "name");
    const saew_name key = text_fold(name, &columns->scratch[0]);
    return json_object_setn_nocheck(json_object_get(columns->hints, "exact"), name.text,
                                    name.length, hint) == 0 &&
           json_object_setn_nocheck(json_object_get(columns->hints, "folded"), key.text, key.length,
                                    hint) == 0;
}

static json_t *hint_for(struct columns *columns, saew_name name)
{
    json_t *hint = find_hint(columns, "exact", name);
    if (hint)
        return hint;
    hint = json_pack("{s:o,s:[]}", "name", json_of_text(name), "values");
    const bool indexed = hint && index_hint(columns, hint);
    json_decref(hint);
    return indexed ? hint : NULL;
}

/* Splits "COLUMN=VALUE" at `sign`, and takes a calendar suffix off the column. */
static saew_name column_before(saew_name feature, const char *sign, bool *is_date)
{
    saew_name name = text_between(feature.text, sign);
    *is_date = false;
    for (int part = 0; part < CALENDAR_PARTS && !*is_date; part++)
        *is_date = text_take_suffix(&name, calendar_suffixes[part]);
    return name;
}

static bool hint_from_feature(struct columns *columns, saew_name feature)
{
    if (json_object_set_new(hint_for(columns, feature), "numeric", json_true()) != 0)
        return false;
    saew_name value = feature;
    const saew_name name = text_take_until(&value, '=');
    if (name.length == feature.length)
        return true;
    json_t *hint = hint_for(columns, name);
    if (text_equals(value, text_of(MISSING_VALUE)))
        return hint != NULL;
    bool is_date = false;
    const saew_name dated = column_before(feature, text_end(name), &is_date);
    if (is_date &&
        json_object_set_new(hint_for(columns, dated), "calendar", json_of_text(name)) != 0)
        return false;
    return json_object_set_new(hint, "type", json_string(kind_names[KIND_CATEGORY])) == 0 &&
           json_array_append_new(json_object_get(hint, "values"), json_of_text(value)) == 0;
}

static const json_t *kept_columns(const struct columns *columns)
{
    return json_object_get(columns->parser->options.schema, "columns");
}

static size_t count_known(const struct columns *columns)
{
    const saew_vector *known = columns->parser->options.known;
    return known && known->name && !kept_columns(columns) ? known->size : 0;
}

int schema_load(struct columns *columns, saew_error *error)
{
    columns->hints = json_pack("{s:{},s:{},s:{}}", "exact", "folded", "used");
    bool loaded = columns->hints != NULL;
    const json_t *list = kept_columns(columns);
    for (size_t place = 0; loaded && place < json_array_size(list); place++)
        loaded = index_hint(columns, json_array_get(list, place));
    for (size_t place = 0; loaded && place < count_known(columns); place++)
        loaded = hint_from_feature(columns, columns->parser->options.known->name[place]);
    return loaded ? SAEW_OK : error_no_memory(error);
}

/* Finds the hint for a column: by its exact name, else in another letter case, unless the file also
 * has a column of that hint's exact name. */
static json_t *match_hint(struct columns *columns, saew_name name)
{
    json_t *hint = find_hint(columns, "exact", name);
    if (hint)
        return hint;
    hint = find_hint(columns, "folded", text_fold(name, &columns->scratch[0]));
    return hint && !column_find(columns, field(hint, "name")) ? hint : NULL;
}

static int inherit_spellings(struct columns *columns, struct column *column, const json_t *hint,
                             saew_error *error)
{
    json_decref(column->spellings);
    column->spellings = NULL;
    const json_t *values = json_object_get(hint, "values");
    int code = SAEW_OK;
    for (size_t place = 0; place < json_array_size(values) && !code; place++)
        code = column_add_spelling(columns, column, text_of_json(json_array_get(values, place)),
                                   error);
    return code;
}

int schema_apply(struct columns *columns, struct column *column, saew_error *error)
{
    json_t *hint = match_hint(columns, text_of_json(column->name));
    if (!hint) {
        if (kept_columns(columns) && !columns->extensible)
            column->role = COLUMN_IGNORED;
        return SAEW_OK;
    }
    json_decref(column->name);
    column->name = json_incref(json_object_get(hint, "name"));
    const saew_name name = text_of_json(column->name);
    if (json_object_setn_nocheck(json_object_get(columns->hints, "used"), name.text, name.length,
                                 hint))
        return error_no_memory(error);
    if (is_ignored(hint))
        column->role = COLUMN_IGNORED;
    column->kind = kind_in(hint);
    column->numeric = json_is_true(json_object_get(hint, "numeric"));
    /* A weight for "day.month=May" makes "day" a date, unless "day.month" is a column itself. */
    const saew_name calendar = field(hint, "calendar");
    if (calendar.length && column->kind == KIND_UNKNOWN && !column_find(columns, calendar))
        column->kind = KIND_DATE;
    column->numeric |= column->kind == KIND_DATE && !kept_columns(columns);
    column->inherited = kept_columns(columns) && column->kind != KIND_UNKNOWN;
    if (column->inherited) {
        json_decref(column->unit);
        column->unit = json_incref(json_object_get(hint, "unit"));
        column->fill = json_number_value(json_object_get(hint, "fill"));
    }
    return inherit_spellings(columns, column, hint, error);
}

/* The column that a feature needs and the file lacks; NULL text if there is none. */
static saew_name absent_source(const struct columns *columns, saew_name feature)
{
    saew_name absent = {0};
    if (find_hint(columns, "used", feature))
        return absent;
    for (const char *at = feature.text; at < text_end(feature); at++) {
        if (*at != '=')
            continue;
        bool is_date = false;
        const saew_name whole = text_between(feature.text, at);
        const saew_name name = column_before(feature, at, &is_date);
        if (find_hint(columns, "used", name) || find_hint(columns, "used", whole) ||
            column_find(columns, whole))
            return (saew_name){0};
        if (!absent.text)
            absent = name;
    }
    return absent.text ? absent : feature;
}

static saew_name first_absent(const struct columns *columns)
{
    const json_t *list = kept_columns(columns);
    for (size_t place = 0; place < json_array_size(list); place++) {
        const json_t *hint = json_array_get(list, place);
        if (kind_in(hint) != KIND_UNKNOWN && !find_hint(columns, "used", field(hint, "name")))
            return field(hint, "name");
    }
    saew_name absent = {0};
    for (size_t place = 0; place < count_known(columns) && !absent.text; place++)
        absent = absent_source(columns, columns->parser->options.known->name[place]);
    return absent;
}

int schema_require(struct columns *columns, saew_error *error)
{
    const saew_name absent = first_absent(columns);
    if (!absent.text)
        return SAEW_OK;
    if (!columns->extensible && (kept_columns(columns) || columns->parser->options.features_only))
        return column_refuse_absent(columns, "the model was trained on it", absent, error);
    parser_note(columns->parser,
                "the model was trained on \"%.*s\", which the first rows lack; it is read as 0",
                QUOTED(absent));
    return SAEW_OK;
}

static json_t *save_spellings(json_t *spellings)
{
    json_t *values = json_array();
    for (void *at = json_object_iter(spellings); at; at = json_object_iter_next(spellings, at)) {
        if (json_array_append(values, json_object_iter_value(at)) != 0) {
            json_decref(values);
            return NULL;
        }
    }
    return values;
}

static json_t *save_column(const struct column *column)
{
    const char *type = column->role == COLUMN_FEATURE ? kind_names[column->kind] : ignored_name;
    if (column->role != COLUMN_FEATURE || column->kind == KIND_UNKNOWN)
        return json_pack("{s:O,s:s}", "name", column->name, "type", type);
    if (column->kind == KIND_CATEGORY)
        return json_pack("{s:O,s:s,s:o}", "name", column->name, "type", type, "values",
                         save_spellings(column->spellings));
    return json_pack("{s:O,s:s,s:f,s:O*}", "name", column->name, "type", type, "fill", column->fill,
                     "unit", column->unit);
}

static bool save_way(json_t *schema, const char *key, enum way way, const char *const names[2])
{
    return way == WAY_UNKNOWN || json_object_set_new(schema, key, json_string(names[way])) == 0;
}

bool schema_save(const struct columns *columns, json_t *schema)
{
    json_t *list = json_array();
    bool saved = save_way(schema, "decimal", columns->decimal, decimal_names) &&
                 save_way(schema, "dates", columns->dates, date_order_names);
    for (size_t place = 0; saved && place < columns->count; place++) {
        const struct column *column = columns->at[place];
        if (role_name(column->role))
            saved = json_object_set(schema, role_name(column->role), column->name) == 0;
        else
            saved = json_array_append_new(list, save_column(column)) == 0;
    }
    return json_object_set_new(schema, "columns", list) == 0 && saved;
}
