#include "schema_save.h"

#include "schema.h"

static json_t *save_column(const struct column *column)
{
    const bool is_feature = column->role == COLUMN_FEATURE;
    json_t *entry = json_pack("{s:O,s:s}", "name", column->name, "type",
                              is_feature ? kind_names[column->kind] : IGNORED_TYPE);
    if (entry && column->role == COLUMN_TASK && !categories_save(&column->categories, entry)) {
        json_decref(entry);
        return NULL;
    }
    if (!is_feature || column->kind == KIND_UNKNOWN)
        return entry;
    bool saved = !column->required || !json_object_set_new(entry, "required", json_true());
    if (column->kind == KIND_CATEGORY)
        saved = saved && categories_save(&column->categories, entry);
    else if (column->kind != KIND_TEXT)
        saved = saved &&
                !(column->fill_values == FILL_FEWEST_VALUES &&
                  json_object_set_new(entry, "fill", json_real(column->fill))) &&
                !(column->unit && json_object_set(entry, "unit", column->unit));
    if (saved)
        return entry;
    json_decref(entry);
    return NULL;
}

static bool save_way(json_t *schema, const char *key, enum way way, const char *const names[2])
{
    return way == WAY_UNKNOWN || json_object_set_new(schema, key, json_string(names[way])) == 0;
}

/* Only the file that sets the schema says how its columns were laid out. */
static bool save_order(const struct columns *columns, json_t *schema)
{
    if (columns->extensible || schema_columns(columns))
        return true;
    json_t *order = json_array();
    int failed = json_object_set_new(schema, "order", order) |
                 json_object_set_new(schema, "header", json_boolean(columns->has_header)) |
                 (columns->separator &&
                  json_object_set_new(schema, "separator", json_stringn(&columns->separator, 1)));
    for (size_t place = 0; !failed && place < columns->count; place++)
        failed = json_array_append(order, columns->at[place]->name);
    return !failed;
}

static bool save_columns(const struct columns *columns, json_t *schema)
{
    json_t *list = json_array();
    const json_int_t rules = reader_rules(&columns->parser->options);
    bool saved = (rules == 1 || !json_object_set_new(schema, "rules", json_integer(rules))) &&
                 save_way(schema, "decimal", columns->decimal, decimal_names) &&
                 save_way(schema, "dates", columns->dates, date_order_names) &&
                 save_order(columns, schema) &&
                 !(columns->missing && json_object_set(schema, "missing", columns->missing));
    for (size_t place = 0; saved && place < columns->count; place++) {
        const struct column *column = columns->at[place];
        if (role_name(column->role))
            saved = json_object_set(schema, role_name(column->role), column->name) == 0;
        else if (!column->extra)
            saved = json_array_append_new(list, save_column(column)) == 0;
    }
    return json_object_set_new(schema, "columns", list) == 0 && saved;
}

static bool has_item(const json_t *list, const json_t *item)
{
    for (size_t place = 0; place < json_array_size(list); place++)
        if (json_equal(json_array_get(list, place), item))
            return true;
    return false;
}

/* Adds the items that the list `key` of `kept` lacks, if it has that list. */
static bool merge_list(json_t *kept, const json_t *later, const char *key)
{
    json_t *list = json_object_get(kept, key);
    const json_t *more = json_object_get(later, key);
    int failed = 0;
    for (size_t place = 0; list && place < json_array_size(more) && !failed; place++)
        if (!has_item(list, json_array_get(more, place)))
            failed = json_array_append(list, json_array_get(more, place));
    return !failed;
}

static bool merge_column(json_t *kept, json_t *later)
{
    const json_t *type = json_object_get(kept, "type");
    if (text_equals(text_of_json(type), text_of(kind_names[KIND_UNKNOWN])))
        return json_object_update(kept, later) == 0;
    if (!json_equal(type, json_object_get(later, "type")))
        return true;
    if (!json_object_get(later, "required"))
        json_object_del(kept, "required");
    json_t *fill = json_object_get(later, "fill");
    if (fill && !json_object_get(kept, "fill") && json_object_set(kept, "fill", fill))
        return false;
    return merge_list(kept, later, "values") && merge_list(kept, later, "checksums") &&
           !(json_object_get(later, "rare") && json_object_set_new(kept, "rare", json_true())) &&
           !(json_object_get(later, "open") && json_object_set_new(kept, "open", json_true()));
}

static bool merge_columns(json_t *kept, const json_t *later)
{
    json_t *by_name = json_object();
    bool merged = by_name != NULL;
    for (size_t place = 0; merged && place < json_array_size(kept); place++) {
        json_t *entry = json_array_get(kept, place);
        const saew_name name = text_of_json(json_object_get(entry, "name"));
        merged = !json_object_setn_nocheck(by_name, name.text, name.length, entry);
    }
    for (size_t place = 0; merged && place < json_array_size(later); place++) {
        json_t *entry = json_array_get(later, place);
        const saew_name name = text_of_json(json_object_get(entry, "name"));
        json_t *known = json_object_getn(by_name, name.text, name.length);
        if (!known)
            json_object_del(entry, "required");
        merged = known ? merge_column(known, entry) : !json_array_append(kept, entry);
    }
    json_decref(by_name);
    return merged;
}

static bool merge(json_t *kept, const json_t *later)
{
    json_t *columns = json_object_get(kept, "columns");
    return (!columns || merge_columns(columns, json_object_get(later, "columns"))) &&
           merge_list(kept, later, "crosses") &&
           json_object_update_missing(kept, (json_t *)later) == 0;
}

static bool save_own(const struct parser *parser, json_t *schema)
{
    if (!labels_save(&parser->labels, schema) || !crosses_save(&parser->crosses, schema))
        return false;
    if (parser->columns)
        return !parser->columns->count || save_columns(parser->columns, schema);
    return !parser->options.ignore ||
           !json_object_set_new(schema, "ignore", json_string(parser->options.ignore));
}

json_t *schema_merged(const json_t *kept, json_t *later)
{
    json_t *schema = kept ? json_deep_copy(kept) : json_object();
    if (schema && later && merge(schema, later) && json_object_size(schema)) {
        json_decref(later);
        return schema;
    }
    json_decref(later);
    json_decref(schema);
    return NULL;
}

json_t *schema_of(const struct parser *parser)
{
    json_t *own = json_object();
    if (own && save_own(parser, own))
        return schema_merged(parser->options.schema, own);
    json_decref(own);
    return NULL;
}
