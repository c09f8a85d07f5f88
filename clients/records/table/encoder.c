/* As in a file, a sample settles the columns and then the rows are read. For one record the sample
 * would be most of the work. So where the schema leaves the sample nothing to decide, the columns
 * of the table before are tried first. If that fails, or a cell does decide something, the table is
 * read again the long way, which therefore has the last word. */
#include "encoder.h"

#include <locale.h>

#include "schema.h"

enum {
    /* The first table of a model is sampled whole. These are the rows sampled of a later one. */
    SAMPLE_ROWS = 1000,
    /* Keys that the schema lacks are remembered from table to table, up to this many. */
    STRAY_COLUMNS = 1024,
};

/* A note is one line, though a cell that it quotes may not be. */
static void keep_note(void *context, const char *text)
{
    for (saew_name rest = text_of(text); rest.length;) {
        buffer_append(context, text_take_until(&rest, '\n'));
        buffer_append(context, text_of(rest.length ? " " : "\n"));
    }
}

const char *encoder_notes(struct encoder *encoder)
{
    if (!buffer_grow(&encoder->notes, 1) || encoder->notes.failed)
        return NULL;
    encoder->notes.bytes[encoder->notes.length] = '\0';
    return encoder->notes.bytes;
}

static int open_json(struct encoder *encoder, saew_error *error)
{
    const saew_table *table = encoder->table;
    const struct token *root = NULL;
    const int code = objects_parse(&encoder->objects, (saew_name){table->json, table->length},
                                   UINT32_MAX - 1, &root, error);
    if (code)
        return code;
    const struct token *list = root, *end = root + root->size;
    if (table->member) {
        for (list = root + 1; list < end; list += list->size)
            if (text_equals(token_key(&encoder->objects, list), text_of(table->member)))
                break;
        if (list == end || list->kind != TOKEN_LIST)
            return error_set(error, SAEW_MALFORMED,
                             "expected an object with a list of records in \"%s\"", table->member);
    }
    encoder->first = list + (list->kind == TOKEN_LIST);
    for (const struct token *row = encoder->first; row < list + list->size; row += row->size)
        encoder->rows++;
    return SAEW_OK;
}

static int open_arrow(struct encoder *encoder, saew_error *error)
{
    const saew_table *table = encoder->table;
    if (!table->schema || strcmp(table->schema->format, "+s") != 0)
        return error_set(error, SAEW_INVALID, "expected JSON, or an Arrow table of named columns");
    for (size_t batch = 0; batch < table->batch_count; batch++)
        encoder->rows += (size_t)table->batches[batch].length;
    return SAEW_OK;
}

/* A dictionary's values are categories, even if they look like numbers. The nameless index of a
 * pandas frame, which Arrow and Parquet store as a column, is no feature. */
static int add_arrow_columns(struct encoder *encoder, saew_error *error)
{
    const struct ArrowSchema *schema = encoder->table->schema;
    struct columns *columns = encoder->parser.columns;
    columns->has_header = true;
    for (int64_t place = 0; place < schema->n_children; place++) {
        const struct ArrowSchema *type = schema->children[place];
        const saew_name name = text_trim(text_of(type->name ? type->name : ""));
        struct column *column = NULL;
        const int code = columns_add(columns, name, &column, error);
        if (code)
            return code;
        if (columns->count == (size_t)place)
            return error_set(error, SAEW_INVALID, "two columns are called \"%.*s\"", QUOTED(name));
        saew_name level = name;
        if (!name.length || text_take_prefix(&level, "__index_level_"))
            column->role = COLUMN_IGNORED;
        column->chosen = type->dictionary;
        column->kind = type->dictionary ? KIND_CATEGORY : KIND_UNKNOWN;
    }
    return SAEW_OK;
}

static int read_arrow_row(struct encoder *encoder, saew_error *error)
{
    for (; encoder->in_batch == encoder->batch->length; encoder->batch++)
        encoder->in_batch = 0;
    const struct ArrowArray *batch = encoder->batch;
    const int64_t row = batch->offset + encoder->in_batch++;
    struct columns *columns = encoder->parser.columns;
    int code = SAEW_OK;
    for (size_t place = 0; place < columns->count && !code; place++) {
        struct column *column = columns->at[place];
        struct printed_cell printed;
        struct cell cell;
        if (column->role == COLUMN_IGNORED)
            continue;
        code = arrow_cell(encoder->table, encoder->table->schema->children[place],
                          batch->children[place], row, &printed, &cell, error);
        /* Only the sample shows whether the column is used at all. */
        if (code && columns->settled)
            return error_wrap(error, code, "column \"%.*s\"", QUOTED(text_of_json(column->name)));
        code = code ? SAEW_OK : columns_read_cell(columns, column, cell, error);
    }
    return code;
}

static void rewind_table(struct encoder *encoder, size_t stop)
{
    encoder->token = encoder->first;
    encoder->batch = encoder->table->batches;
    encoder->in_batch = 0;
    encoder->row = 0;
    encoder->stop = stop < encoder->rows ? stop : encoder->rows;
    encoder->reads_all = encoder->stop == encoder->rows;
}

static int read_row(struct parser *parser, saew_error *error)
{
    struct encoder *encoder = parser->state;
    parser->row = (struct row){.weight = 1, .count = 1};
    if (encoder->row == encoder->stop)
        return SAEW_OK;
    parser->row.line = parser->first_line + encoder->row++;
    if (!encoder->table->json)
        return read_arrow_row(encoder, error);
    const struct token *row = encoder->token;
    encoder->token += row->size;
    encoder->by_position |= row->kind == TOKEN_LIST;
    return (encoder->gave_features ? object_read_features : object_read_cells)(
        &encoder->objects, row, parser->columns, error);
}

static int read_rows(struct encoder *encoder, take_row *take, void *context, saew_error *error)
{
    struct parser *parser = &encoder->parser;
    int code = SAEW_OK;
    rewind_table(encoder, encoder->rows);
    for (size_t row = 0; row < encoder->rows && !code; row++) {
        code = read_row(parser, error);
        if (!code)
            code = crosses_multiply(&parser->crosses, &parser->rows, error);
        if (!code)
            code = take(context, parser, row, error);
        if (code == SAEW_MALFORMED && parser->options.skip_bad_rows)
            code = SAEW_OK;
        rows_drop(&parser->rows);
        crosses_forget_row(&parser->crosses);
    }
    return code ? error_wrap(error, code, "%s", parser_place(parser).text) : SAEW_OK;
}

/* With columns in the schema, one feature makes it a table of features. Without, one cell makes it
 * a table of cells, as does an option about columns. */
static bool has_features(const struct encoder *encoder)
{
    const struct columns *columns = encoder->parser.columns;
    const bool has_columns = schema_columns(columns);
    const struct reader_options *options = &encoder->parser.options;
    if (options->categorical || options->text || options->cross || options->ignore ||
        options->missing)
        return false;
    const struct token *token = encoder->first;
    for (size_t row = 0; row < encoder->rows; row++, token += token->size)
        if (object_has_features(&encoder->objects, token, columns) == has_columns)
            return has_columns;
    return !has_columns;
}

static void unsettle(struct encoder *encoder)
{
    struct parser *parser = &encoder->parser;
    columns_free(parser->columns);
    labels_free(&parser->labels);
    crosses_free(&parser->crosses);
    parser->columns = NULL;
    parser->labels = (struct labels){0};
    encoder->reusable = false;
    encoder->checked = encoder->loose.length = encoder->notes.length = 0;
}

static int settle(struct encoder *encoder, saew_error *error)
{
    struct parser *parser = &encoder->parser;
    const bool is_json = encoder->table->json;
    unsettle(encoder);
    int code = schema_check(parser->options.schema, error);
    if (!code)
        code = labels_init(&parser->labels, &parser->options, error);
    if (!code)
        code = columns_new(parser, is_json, error);
    if (code)
        return code;
    if (!parser->options.hints)
        parser->options.hints = json_incref(parser->columns->hints);
    encoder->gave_features = is_json && has_features(encoder);
    if (encoder->gave_features)
        return crosses_load(&parser->crosses, &parser->options, NULL, NULL, error);
    code = is_json ? SAEW_OK : add_arrow_columns(encoder, error);
    rewind_table(encoder, schema_columns(parser->columns) ? SAMPLE_ROWS : SIZE_MAX);
    return code ? code : columns_settle(parser->columns, read_row, error);
}

/* Whether the columns that have come since the last look mean the same in any table. One that
 * training spelled otherwise does not: it depends on whether the table has that spelling too. */
static bool check_columns(struct encoder *encoder)
{
    struct columns *columns = encoder->parser.columns;
    if (encoder->checked == columns->count)
        return true;
    for (; encoder->checked < columns->count; encoder->checked++) {
        struct column *column = columns->at[encoder->checked];
        if (schema_respells(columns, map_name(&columns->names, (uint32_t)encoder->checked)))
            return false;
        if (column->role == COLUMN_FEATURE && !column->inherited)
            buffer_append(&encoder->loose, (saew_name){(const char *)&column, sizeof(void *)});
    }
    return !encoder->loose.failed &&
           columns->count <= json_array_size(schema_columns(columns)) + STRAY_COLUMNS;
}

/* Takes back what the table before has left in the columns. */
static void forget_table(struct encoder *encoder)
{
    struct columns *columns = encoder->parser.columns;
    columns->decimal = encoder->decimal;
    columns->dates = encoder->dates;
    for (size_t at = 0; at < encoder->loose.length; at += sizeof(void *)) {
        struct column *column = NULL;
        memcpy(&column, encoder->loose.bytes + at, sizeof(void *));
        json_decref(column->unit);
        column->unit = NULL;
        column->kind = KIND_UNKNOWN;
        column->guessed = false;
        column->fill = 0;
    }
    for (size_t place = 0; columns->warnings && place < columns->count; place++)
        columns->at[place]->warned = false;
    columns->warnings = encoder->notes.length = 0;
    columns->noted_missing = false;
}

/* A key that training never saw is warned of in every table that has it, not only in the first. */
static void doubt_again(struct encoder *encoder)
{
    for (size_t at = 0; at < encoder->loose.length; at += sizeof(void *)) {
        struct column *column = NULL;
        memcpy(&column, encoder->loose.bytes + at, sizeof(void *));
        if (column->kind != KIND_UNKNOWN || column->last_line >= encoder->parser.first_line)
            schema_doubt_column(encoder->parser.columns, column);
    }
}

static bool read_as_before(struct encoder *encoder, take_row *take, void *context)
{
    const struct columns *columns = encoder->parser.columns;
    if (!encoder->reusable || !encoder->table->json ||
        has_features(encoder) != encoder->gave_features)
        return false;
    forget_table(encoder);
    if (read_rows(encoder, take, context, NULL))
        return false;
    doubt_again(encoder);
    return check_columns(encoder) && columns->decimal == encoder->decimal &&
           columns->dates == encoder->dates;
}

static int read_table(struct encoder *encoder, take_row *take, void *context, saew_error *error)
{
    struct parser *parser = &encoder->parser;
    int code = encoder->table->json ? open_json(encoder, error) : open_arrow(encoder, error);
    if (!code && encoder->table->most_rows && encoder->rows > encoder->table->most_rows)
        return error_set(error, SAEW_LIMIT, "there are more than the limit of %zu rows",
                         encoder->table->most_rows);
    if (code || read_as_before(encoder, take, context))
        return code;
    code = settle(encoder, error);
    if (!code)
        code = read_rows(encoder, take, context, error);
    /* Settling takes a table with no columns for one with no rows. */
    if (!code && encoder->rows && !encoder->gave_features && !parser->columns->count)
        code = schema_require(parser->columns, error);
    if (code || reader_trains(&parser->options) || !encoder->table->json)
        return code;
    struct columns *columns = parser->columns;
    encoder->reusable = encoder->gave_features ||
                        (schema_columns(columns) && columns->count && check_columns(encoder));
    columns_restore_ways(columns);
    encoder->decimal = columns->decimal;
    encoder->dates = columns->dates;
    return SAEW_OK;
}

int encoder_read(struct encoder *encoder, const saew_table *table, take_row *take, void *context,
                 saew_error *error)
{
    struct parser *parser = &encoder->parser;
    parser->state = encoder;
    parser->ended = &encoder->reads_all;
    parser->rows.builder.named = parser->options.labels_apart = true;
    parser->options.note = keep_note;
    parser->options.note_context = &encoder->notes;
    /* Columns tell rows apart by their lines, so no line is used twice. */
    parser->first_line += encoder->rows + 1;
    encoder->table = table;
    encoder->rows = 0;
    encoder->by_position = false;
    /* The names of months, and the point of a printed number, must not follow the caller's locale.
     * The C library's own is a constant, and takes no memory. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), callers = uselocale(plain);
    const int code = read_table(encoder, take, context, error);
    uselocale(callers);
    freelocale(plain);
    return code;
}

void encoder_free(struct encoder *encoder)
{
    unsettle(encoder);
    rows_free(&encoder->parser.rows);
    json_decref(encoder->parser.options.hints);
    objects_free(&encoder->objects);
    buffer_free(&encoder->notes);
    buffer_free(&encoder->loose);
}
