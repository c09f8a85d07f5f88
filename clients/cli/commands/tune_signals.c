#include "tune_signals.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"

static int place_column(struct map *places, const json_t *column, saew_error *error)
{
    const json_t *name = json_object_get(column, "name");
    const char *type = json_string_value(json_object_get(column, "type"));
    if (!strcmp(type, "ignored"))
        return SAEW_OK;
    if (strcmp(type, "number") != 0)
        return error_set(error, SAEW_INVALID,
                         "a signal has numbers only, and the column \"%s\" has none; leave it out "
                         "with --ignore",
                         json_string_value(name));
    const saew_name key = {json_string_value(name), json_string_length(name)};
    return map_add_name(places, key) == MAP_ABSENT ? error_no_memory(error) : SAEW_OK;
}

int signals_place_columns(struct map *places, const row_source *source, saew_error *error)
{
    json_t *schema = reader_schema(source->reader);
    const json_t *columns = json_object_get(schema, "columns");
    int code = SAEW_OK;
    for (size_t k = 0; k < json_array_size(columns) && !code; k++)
        code = place_column(places, json_array_get(columns, k), error);
    json_decref(schema);
    if (!code && !places->count)
        code = error_set(error, SAEW_INVALID,
                         "signals come as rows of numbers in CSV or JSON Lines, and it has none");
    return code ? error_wrap(error, code, "%s", source->path) : SAEW_OK;
}

int signals_check(const struct map *places, const struct reader_batch *batch, saew_error *error)
{
    const saew_matrix *x = &batch->examples.x;
    for (size_t row = 0; row < x->rows; row++) {
        for (size_t at = x->indptr[row]; at < x->indptr[row + 1]; at++) {
            const saew_name name = x->entries.name[at];
            if (map_find_name(places, name) == MAP_ABSENT)
                return error_set(
                    error, SAEW_INVALID,
                    "line %" PRIu64 ": a signal has one number in each of %zu columns, "
                    "and this row has \"%.*s\"",
                    batch->line[row], (size_t)places->count, (int)name.length, name.text);
        }
        const uint64_t length = x->indptr[row + 1] - x->indptr[row];
        if (length != places->count)
            return error_set(error, SAEW_INVALID,
                             "line %" PRIu64 ": the row has %" PRIu64
                             " values, and a signal has %zu",
                             batch->line[row], length, (size_t)places->count);
    }
    return SAEW_OK;
}
