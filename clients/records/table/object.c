#include "object.h"

#include <math.h>

#include "base/feature_name.h"
#include "schema.h"

enum {
    NESTING_LIMIT = 16,
};

/* The integers below this size are all doubles. */
static const double exact_integers = 0x1p53;

int objects_parse(struct objects *objects, saew_name text, size_t most_values,
                  const struct token **root, saew_error *error)
{
    const struct tokens_outcome outcome =
        tokens_read(&objects->tokens, text.text, text.length, text_is_ascii(text), most_values);
    *root = objects->tokens.token.bytes;
    objects->cut_short = outcome.fault == TOKENS_CUT_SHORT;
    if (!outcome.fault)
        return SAEW_OK;
    if (outcome.fault == TOKENS_NO_MEMORY)
        return error_no_memory(error);
    if (outcome.fault == TOKENS_TOO_MANY)
        return error_set(error, SAEW_MALFORMED, "the JSON has more than the limit of %zu values",
                         most_values);
    if (outcome.fault == TOKENS_TOO_DEEP)
        return error_set(error, SAEW_MALFORMED, "the JSON is nested past the limit of %d levels",
                         NESTING_LIMIT);
    saew_name cause = text_of(outcome.cause);
    text_take_suffix(&cause, ".");
    return error_set(error, SAEW_MALFORMED, "this is not JSON: at byte %zu: %.*s",
                     outcome.offset + 1, (int)cause.length, cause.text);
}

void objects_free(struct objects *objects)
{
    tokens_free(&objects->tokens);
    buffer_free(&objects->path);
}

static struct cell cell_of(const struct objects *objects, const struct token *token)
{
    const saew_name text = {(const char *)objects->tokens.copy.bytes + token->text, token->length};
    if (token->kind == TOKEN_TRUE || token->kind == TOKEN_FALSE)
        return (struct cell){.text = text_of(token->kind == TOKEN_TRUE ? "true" : "false")};
    if (token->kind != TOKEN_NUMBER)
        return (struct cell){.text = text_trim(text)};
    struct cell cell = {text_of(""), true, 0};
    if (!number_parse(text, &cell.number))
        return (struct cell){text, true, INFINITY};
    saew_name digits = text;
    text_take_prefix(&digits, "-");
    if (fabs(cell.number) >= exact_integers && text_is_digits(digits))
        cell.text = text;
    if (text_equals(digits, text_of("0")))
        cell.number = 0;
    return cell;
}

static saew_name digits_of(size_t place, char digits[INDEX_DIGITS])
{
    return feature_name(&(saew_vector){0}, place, digits);
}

static int read_scalar(struct objects *objects, const struct token *token, saew_name path,
                       bool in_list, struct columns *columns, saew_error *error)
{
    struct column *column = NULL;
    const int code = columns_add(columns, path, &column, error);
    if (code)
        return code;
    if (!in_list)
        columns_meet(columns, column);
    return columns_read_cell(columns, column, cell_of(objects, token), error);
}

/* An object or a list that is being read. */
struct level {
    const struct token *end;
    size_t place, path_length;
    bool is_list;
    bool in_list; /* it is a list, or inside one, and so may be of any length */
};

/* The strings of a list all keep the list's path, as a set of categories. */
static saew_name path_of(struct objects *objects, const struct token *token, struct level *level,
                         bool outermost)
{
    char digits[INDEX_DIGITS];
    struct buffer *path = &objects->path;
    const size_t place = level->place++;
    const saew_name key =
        level->is_list ? digits_of(place, digits) : text_trim(token_key(objects, token));
    if (outermost && token->kind < TOKEN_LIST)
        return key;
    path->length = level->path_length;
    if (!level->is_list || token->kind != TOKEN_STRING) {
        buffer_append(path, text_of(outermost ? "" : "."));
        buffer_append(path, key);
    }
    return buffer_text(path);
}

int object_read_cells(struct objects *objects, const struct token *object, struct columns *columns,
                      saew_error *error)
{
    if (object->kind != TOKEN_OBJECT)
        return error_set(error, SAEW_MALFORMED,
                         "a record is a JSON object, with a key for each column");
    struct level levels[NESTING_LIMIT];
    levels[0] = (struct level){.end = object + object->size};
    size_t depth = 1;
    int code = SAEW_OK;
    for (const struct token *token = object + 1; token < levels[0].end && !code; token++) {
        while (token == levels[depth - 1].end)
            depth--;
        const bool in_list = levels[depth - 1].in_list, is_list = token->kind == TOKEN_LIST;
        const saew_name path = path_of(objects, token, &levels[depth - 1], depth == 1);
        if (objects->path.failed)
            code = error_no_memory(error);
        else if (!path.length)
            code = error_set(error, SAEW_MALFORMED, "a key is empty; give it a name");
        else if (token->kind < TOKEN_LIST)
            code = read_scalar(objects, token, path, in_list, columns, error);
        else if (depth == NESTING_LIMIT)
            code =
                error_set(error, SAEW_MALFORMED, "\"%.*s\" is nested past the limit of %d levels",
                          QUOTED(path), NESTING_LIMIT);
        else
            levels[depth++] =
                (struct level){token + token->size, 0, path.length, is_list, in_list || is_list};
    }
    return code ? code : columns_end_row(columns, error);
}

static bool is_amount(const struct token *token)
{
    return token->kind >= TOKEN_TRUE && token->kind <= TOKEN_NUMBER;
}

bool object_has_features(const struct objects *objects, const struct token *row,
                         const struct columns *columns)
{
    const bool has_columns = schema_columns(columns);
    for (const struct token *token = row + 1; token < row + row->size; token += token->size)
        if (has_columns ? schema_makes(columns, token_key(objects, token)) : !is_amount(token))
            return has_columns;
    return !has_columns && row->kind >= TOKEN_LIST;
}

/* A source with no name is Vowpal Wabbit's default namespace. */
static bool comes_from(saew_name feature, saew_name source, bool has_columns)
{
    if (!source.length)
        return !text_has(feature, '^');
    if (feature.length <= source.length)
        return text_equals(feature, source);
    return memcmp(feature.text, source.text, source.length) == 0 &&
           text_has(text_of(has_columns ? "=:." : "^"), feature.text[source.length]);
}

static source_set sources_of(const struct columns *columns, saew_name feature)
{
    const struct crosses *crosses = &columns->parser->crosses;
    source_set sources = 0;
    for (size_t place = 0; place < crosses->sources; place++)
        if (comes_from(feature, text_of_json(crosses->source[place].name), schema_columns(columns)))
            sources |= (source_set)1 << place;
    return sources;
}

static bool is_product(const struct columns *columns, saew_name name)
{
    if (!text_has(name, MODEL_CROSS_SIGN[0]))
        return false;
    const source_set left = sources_of(columns, text_take_until(&name, MODEL_CROSS_SIGN[0]));
    return left && sources_of(columns, name);
}

int object_read_features(struct objects *objects, const struct token *row, struct columns *columns,
                         saew_error *error)
{
    struct parser *parser = columns->parser;
    bool has_products = false;
    size_t place = 0;
    if (row->kind < TOKEN_LIST)
        return error_set(error, SAEW_MALFORMED, "a row is a JSON object, or a list of numbers");
    for (const struct token *token = row + 1; token < row + row->size; token++) {
        char digits[INDEX_DIGITS];
        const saew_name name =
            row->kind == TOKEN_LIST ? digits_of(place++, digits) : token_key(objects, token);
        const double value = token->kind == TOKEN_NUMBER ? cell_of(objects, token).number
                                                         : token->kind == TOKEN_TRUE;
        if (!is_amount(token) || fabs(value) > MODEL_LARGEST_VALUE)
            return error_set(error, SAEW_MALFORMED,
                             "the rows give features, so \"%.*s\" must be a number of at most 1e30 "
                             "in size",
                             QUOTED(name));
        const struct entry_mark mark = crosses_mark(&parser->rows);
        const int code = rows_add_name(&parser->rows, name, text_of(""), value, error);
        if (code)
            return code;
        if (!parser->crosses.sources)
            continue;
        has_products |= is_product(columns, name);
        crosses_collect(&parser->crosses, sources_of(columns, name), &parser->rows, mark);
    }
    if (has_products)
        crosses_forget_row(&parser->crosses);
    return SAEW_OK;
}
