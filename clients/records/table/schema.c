/* What training says of one column is a "hint": the column's entry in the schema or, with no
 * schema, one made up from the names of the model's weights. `hints` has three indices of them:
 * "exact" by name, "folded" by the name in folded case, and "used" for those that the file has. Its
 * "weighted" lists, by column, the categories in the names of the weights. */
#include "schema.h"

#include <math.h>

static saew_name field(const json_t *object, const char *key)
{
    return text_of_json(json_object_get(object, key));
}

static enum kind kind_in(const json_t *hint)
{
    enum kind kind = KINDS - 1;
    while (kind != KIND_UNKNOWN && !text_equals(field(hint, "type"), text_of(kind_names[kind])))
        kind--;
    return kind;
}

static bool is_ignored(const json_t *hint)
{
    return text_equals(field(hint, "type"), text_of(IGNORED_TYPE));
}

static bool is_valid_column(const json_t *hint)
{
    const bool typed = kind_in(hint) != KIND_UNKNOWN || is_ignored(hint) ||
                       text_equals(field(hint, "type"), text_of(kind_names[KIND_UNKNOWN]));
    const json_int_t digits = json_integer_value(json_object_get(hint, "digits"));
    return typed && digits >= 0 && digits <= NAME_LIMIT &&
           json_is_string(json_object_get(hint, "name")) &&
           fabs(json_number_value(json_object_get(hint, "fill"))) <= MODEL_LARGEST_VALUE;
}

int schema_check(const json_t *schema, saew_error *error)
{
    const json_t *list = json_object_get(schema, "columns");
    if ((schema && !json_is_object(schema)) || (list && !json_is_array(list)))
        return error_set(error, SAEW_INVALID, "the model's \"layout\" is damaged");
    if (json_integer_value(json_object_get(schema, "rules")) > SCHEMA_RULES)
        return error_set(error, SAEW_INVALID, "the model's \"layout\" needs a newer saew");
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

const json_t *schema_columns(const struct columns *columns)
{
    return json_object_get(columns->parser->options.schema, "columns");
}

static size_t count_known(const struct columns *columns)
{
    const saew_vector *known = columns->parser->options.known;
    return known && known->name && !schema_columns(columns) ? known->size : 0;
}

static bool lacks_spellings(const json_t *hint)
{
    return json_object_get(hint, "rare") || json_array_size(json_object_get(hint, "checksums"));
}

static bool index_weighted(struct columns *columns, saew_name feature)
{
    json_t *weighted = json_object_get(columns->hints, "weighted");
    for (const char *at = feature.text; at < text_end(feature); at++) {
        const saew_name name = text_between(feature.text, at);
        if (*at != '=' || !lacks_spellings(find_hint(columns, "exact", name)))
            continue;
        if ((!find_hint(columns, "weighted", name) &&
             json_object_setn_new_nocheck(weighted, name.text, name.length, json_array())) ||
            json_array_append_new(find_hint(columns, "weighted", name),
                                  json_of_text(text_between(at + 1, text_end(feature)))))
            return false;
    }
    return true;
}

int schema_load(struct columns *columns, saew_error *error)
{
    if (columns->parser->options.hints) {
        columns->hints = json_copy(columns->parser->options.hints);
        return json_object_set_new(columns->hints, "used", json_object()) ? error_no_memory(error)
                                                                          : SAEW_OK;
    }
    columns->hints = json_pack("{s:{},s:{},s:{},s:{}}", "exact", "folded", "used", "weighted");
    bool loaded = columns->hints != NULL;
    const json_t *list = schema_columns(columns);
    for (size_t place = 0; loaded && place < json_array_size(list); place++)
        loaded = index_hint(columns, json_array_get(list, place));
    for (size_t place = 0; loaded && place < count_known(columns); place++)
        loaded = hint_from_feature(columns, columns->parser->options.known->name[place]);
    const saew_vector *known = columns->parser->options.known;
    for (size_t place = 0; loaded && list && known && known->name && place < known->size; place++)
        loaded = index_weighted(columns, known->name[place]);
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

int schema_apply(struct columns *columns, struct column *column, saew_error *error)
{
    json_t *hint = match_hint(columns, text_of_json(column->name));
    if (!hint) {
        column->extra =
            !columns->parser->options.whole_rows && schema_columns(columns) &&
            (!columns->extensible || json_object_get(columns->parser->options.schema, "order"));
        if (column->extra)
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
    if (kind_in(hint) != KIND_UNKNOWN || !column->chosen)
        column->kind = kind_in(hint);
    column->numeric = json_is_true(json_object_get(hint, "numeric"));
    /* A weight for "day.month=May" makes "day" a date, unless "day.month" is a column itself. */
    const saew_name calendar = field(hint, "calendar");
    if (calendar.length && column->kind == KIND_UNKNOWN && !column_find(columns, calendar))
        column->kind = KIND_DATE;
    column->numeric |= column->kind == KIND_DATE && !schema_columns(columns);
    column->inherited = schema_columns(columns) && column->kind != KIND_UNKNOWN;
    if (column->inherited) {
        json_decref(column->unit);
        column->unit = json_incref(json_object_get(hint, "unit"));
        column->fill = json_number_value(json_object_get(hint, "fill"));
        column->fill_values = json_object_get(hint, "fill") ? FILL_FEWEST_VALUES : 0;
    }
    column->required = json_is_true(json_object_get(hint, "required"));
    return categories_load(&column->categories, &columns->speller, hint,
                           find_hint(columns, "weighted", name))
               ? SAEW_OK
               : error_no_memory(error);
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
    const json_t *list = schema_columns(columns);
    for (size_t place = 0; place < json_array_size(list); place++) {
        const json_t *hint = json_array_get(list, place);
        const bool is_needed = columns->extensible ? json_is_true(json_object_get(hint, "required"))
                                                   : kind_in(hint) != KIND_UNKNOWN;
        if (is_needed && !find_hint(columns, "used", field(hint, "name")))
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
    if (schema_columns(columns) ||
        (!columns->extensible && !reader_trains(&columns->parser->options)))
        return column_refuse_absent(columns, "the model was trained on it", absent, error);
    parser_note(columns->parser,
                "the model was trained on \"%.*s\", which the first rows lack; it is read as 0",
                QUOTED(absent));
    return SAEW_OK;
}

void schema_doubt_column(struct columns *columns, const struct column *column)
{
    const saew_name name = text_of_json(column->name);
    const struct reader_options *options = &columns->parser->options;
    if (!schema_columns(columns) || find_hint(columns, "used", name) ||
        (options->labels_apart &&
         json_equal(column->name, json_object_get(options->schema, "target"))))
        return;
    if (column->extra && column->role == COLUMN_IGNORED && reader_trains(options) &&
        !options->ignore)
        column_warn(columns,
                    "the model was not trained on \"%.*s\", so it is left out; to learn "
                    "from it, start a new model",
                    QUOTED(name));
    if (column->role == COLUMN_FEATURE && !reader_trains(options))
        column_warn(columns, "training never saw \"%.*s\", so it has no weight; check its spelling",
                    QUOTED(name));
}

bool schema_respells(struct columns *columns, saew_name name)
{
    return !find_hint(columns, "exact", name) &&
           find_hint(columns, "folded", text_fold(name, &columns->scratch[0]));
}

bool schema_makes(const struct columns *columns, saew_name name)
{
    for (const char *at = name.text; at < text_end(name); at++) {
        if (*at > '=' || (*at != '=' && *at != ':' && *at != MODEL_CROSS_SIGN[0]))
            continue;
        bool is_date = false;
        if (find_hint(columns, "exact", text_between(name.text, at)) ||
            find_hint(columns, "exact", column_before(name, at, &is_date)))
            return !find_hint(columns, "exact", name);
    }
    return false;
}

bool schema_has_no_header(const struct columns *columns)
{
    const json_t *header = json_object_get(columns->parser->options.schema, "header");
    if (header)
        return json_is_false(header);
    /* The first release did not say, but named such a file's columns 1, 2, 3... */
    return find_hint(columns, "exact", text_of("1")) && schema_columns(columns) &&
           !find_hint(columns, "exact", text_of("0"));
}

bool schema_has_name(struct columns *columns, saew_name name)
{
    return schema_columns(columns) && !schema_has_no_header(columns) &&
           find_hint(columns, "folded", text_fold(name, &columns->scratch[0]));
}

/* What a file with no header may leave out. */
enum omission {
    OMIT_NOTHING,
    OMIT_LABELS,
    OMIT_WEIGHTS, /* and counts, as well */
    OMISSIONS,
};

static bool is_omitted(const json_t *schema, const json_t *name, enum omission omission)
{
    return (omission >= OMIT_LABELS && json_equal(name, json_object_get(schema, "target"))) ||
           (omission >= OMIT_WEIGHTS && (json_equal(name, json_object_get(schema, "weight")) ||
                                         json_equal(name, json_object_get(schema, "count"))));
}

/* The one that leaves `width` columns, or OMISSIONS. */
static enum omission omission_for(const struct columns *columns, size_t width)
{
    const struct reader_options *options = &columns->parser->options;
    const json_t *order = json_object_get(options->schema, "order");
    for (enum omission omission = OMIT_NOTHING; order && omission < OMISSIONS; omission++) {
        size_t left = 0;
        for (size_t place = 0; place < json_array_size(order); place++)
            left += !is_omitted(options->schema, json_array_get(order, place), omission);
        if (left == width)
            return omission;
        if (!options->features_only)
            break;
    }
    return OMISSIONS;
}

bool schema_has_width(const struct columns *columns, size_t width)
{
    return omission_for(columns, width) != OMISSIONS;
}

int schema_order(struct columns *columns, size_t width, json_t **names, saew_error *error)
{
    const json_t *schema = columns->parser->options.schema;
    const json_t *order = json_object_get(schema, "order");
    const enum omission omission = omission_for(columns, width);
    if (!order)
        return SAEW_OK;
    if (omission == OMISSIONS)
        return error_set(error, SAEW_INVALID,
                         "the file has no header and %zu columns, but the training file had %zu; "
                         "give the same columns in the same order%s",
                         width, json_array_size(order),
                         columns->parser->options.features_only ? ", with or without the labels"
                                                                : "");
    if (!schema_has_no_header(columns))
        parser_note(columns->parser, "there is no header, so the columns are taken to be in the "
                                     "training file's order; --header-line says otherwise");
    *names = json_array();
    bool failed = !*names;
    for (size_t place = 0; place < json_array_size(order) && !failed; place++)
        if (!is_omitted(schema, json_array_get(order, place), omission))
            failed = json_array_append(*names, json_array_get(order, place)) != 0;
    return failed ? error_no_memory(error) : SAEW_OK;
}
