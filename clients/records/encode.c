/* saew_encode: a table's features, with each name given once. */
#include <stdlib.h>

#include "saew-records.h"
#include "table/encoder.h"
#include "table/schema_save.h"

struct encoding {
    saew_encoding shown;
    struct row_builder rows;
    struct map names;
    struct block name, place;
    char *schema, *notes;
};

#define AT(field)                                                                                  \
    {                                                                                              \
#field, offsetof(struct reader_options, field)                                             \
    }
static const struct {
    const char *name;
    size_t offset;
} text_options[] = {AT(categorical), AT(text),    AT(cross), AT(ignore),
                    AT(missing),     AT(decimal), AT(dates), AT(skip_bad_rows)};

static int read_option(struct reader_options *into, const saew_option *option, saew_error *error)
{
    const char *text = option->text;
    if (!strcmp(option->name, "features") && option->vector) {
        into->known = option->vector;
        return SAEW_OK;
    }
    if (!strcmp(option->name, "purpose") && text) {
        into->features_only = !strcmp(text, "predict");
        into->scoring = !strcmp(text, "evaluate");
        if (!reader_trains(into) || !strcmp(text, "train"))
            return SAEW_OK;
    }
    for (size_t place = 0; text && place < sizeof text_options / sizeof *text_options; place++) {
        if (!strcmp(option->name, text_options[place].name)) {
            memcpy((char *)into + text_options[place].offset, &text, sizeof text);
            return SAEW_OK;
        }
    }
    return error_set(error, SAEW_INVALID, "the option '%s' is unknown, or has a wrong value",
                     option->name);
}

/* The first row keeps its zeros until its names are listed, so that a table's numeric columns are
 * all among the names, in their order. */
static int take_features(void *context, struct parser *parser, size_t row, saew_error *error)
{
    (void)row;
    struct encoding *encoding = context;
    const saew_vector entries = rows_open_entries(&parser->rows);
    parser->rows.keep_zeros = false;
    if (!block_reserve(&encoding->place, entries.size, sizeof(uint32_t)) ||
        map_add(&encoding->names, &entries, encoding->place.bytes, SIZE_MAX) != entries.size)
        return error_no_memory(error);
    const uint32_t *place = encoding->place.bytes;
    bool added = true;
    for (size_t at = 0; at < entries.size && added; at++)
        added = entries.value[at] == 0 ||
                row_builder_add_index(&encoding->rows, place[at], entries.value[at]);
    return added && row_builder_end_row_with(&encoding->rows, 0, parser->row.weight,
                                             parser->row.offset, parser->row.count)
               ? SAEW_OK
               : error_no_memory(error);
}

static bool show(struct encoding *encoding, struct encoder *encoder)
{
    const struct parser *parser = &encoder->parser;
    const size_t count = encoding->names.count;
    const bool adds = reader_trains(&parser->options) && parser->columns->count;
    json_t *schema = adds ? schema_of(parser) : json_incref((json_t *)parser->options.schema);
    encoding->schema = schema ? json_dumps(schema, JSON_COMPACT) : adds ? NULL : strdup("");
    json_decref(schema);
    const char *notes = encoder_notes(encoder);
    encoding->notes = notes ? strdup(notes) : NULL;
    if (!encoding->schema || !encoding->notes || !row_builder_reserve(&encoding->rows, 1, 1) ||
        !block_reserve(&encoding->name, count, sizeof(saew_name)))
        return false;
    saew_name *name = encoding->name.bytes;
    for (uint32_t slot = 0; slot < count; slot++)
        name[slot] = map_name(&encoding->names, slot);
    const saew_examples examples = row_builder_examples(&encoding->rows);
    const saew_extras extras = row_builder_extras(&encoding->rows);
    encoding->shown = (saew_encoding){
        {examples.x, {.size = count, .name = name}, extras.offset, examples.weight, extras.count},
        encoding->schema,
        encoding->notes};
    return true;
}

int saew_encode(const saew_encoding **shown, const saew_table *table, const char *schema,
                const saew_option *options, size_t option_count, saew_error *error)
{
    *shown = NULL;
    struct encoding *encoding = calloc(1, sizeof *encoding);
    if (!encoding)
        return error_no_memory(error);
    map_init(&encoding->names);
    json_t *given = schema && *schema ? json_loads(schema, 0, NULL) : NULL;
    struct encoder encoder = {.parser = {.options.schema = given, .rows.keep_zeros = true}};
    int code = schema && *schema && !given
                   ? error_set(error, SAEW_INVALID, "the model's schema is not JSON")
                   : SAEW_OK;
    for (size_t place = 0; place < option_count && !code; place++)
        code = read_option(&encoder.parser.options, &options[place], error);
    if (!code)
        code = encoder_read(&encoder, table, take_features, encoding, error);
    if (!code && !show(encoding, &encoder))
        code = error_no_memory(error);
    encoder_free(&encoder);
    json_decref(given);
    if (code)
        saew_encoding_free(&encoding->shown);
    else
        *shown = &encoding->shown;
    return code;
}

void saew_encoding_free(const saew_encoding *shown)
{
    struct encoding *encoding = (struct encoding *)shown;
    if (!encoding)
        return;
    row_builder_free(&encoding->rows);
    map_free(&encoding->names);
    block_free(&encoding->name);
    block_free(&encoding->place);
    free(encoding->schema);
    free(encoding->notes);
    free(encoding);
}
