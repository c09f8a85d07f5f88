/* JSON Lines: one object a line, flattened into the cells of columns. */
#include <stdio.h>
#include <stdlib.h>

#include "clients/read/table/columns.h"
#include "format.h"

enum {
    NESTING_LIMIT = 16,
    VALUE_COUNT_LIMIT = 1000000, /* Jansson takes up to 250 bytes for each */
};

/* The integers up to this size are all doubles. */
static const json_int_t exact_integers = (json_int_t)1 << 53;

struct jsonl {
    struct buffer path; /* of the value being read, such as "user.scores.0" */
    struct buffer line; /* rewritten for Jansson */
};

/* An object or a list, and how far it has been read. */
struct level {
    json_t *container;
    void *member;
    size_t place;
    size_t path_length;
    bool in_list; /* it is a list, or inside one, and so may be of any length */
};

static void close_jsonl(void *state)
{
    struct jsonl *jsonl = state;
    buffer_free(&jsonl->path);
    buffer_free(&jsonl->line);
    free(jsonl);
}

static int read_scalar(struct columns *columns, saew_name path, const json_t *value, bool in_list,
                       saew_error *error)
{
    char digits[32];
    struct cell cell = {text_trim(text_of_json(value)), json_is_number(value),
                        json_number_value(value)};
    const json_int_t integer = json_integer_value(value);
    if (json_is_boolean(value)) {
        cell.text = text_of(json_is_true(value) ? "true" : "false");
    } else if (integer > exact_integers || integer < -exact_integers) {
        (void)snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, integer);
        cell.text = text_of(digits);
    }
    struct column *column = NULL;
    const int code = columns_add(columns, path, &column, error);
    if (code)
        return code;
    if (!in_list)
        columns_meet(columns, column);
    return columns_read_cell(columns, column, cell, error);
}

/* The level's next value, with its path set; NULL after the last. The strings of a list all keep
 * the list's path, as a set of categories. */
static json_t *advance(struct level *level, struct buffer *path, bool outermost)
{
    char digits[32];
    json_t *value = NULL;
    saew_name key;
    path->length = level->path_length;
    if (json_is_array(level->container)) {
        value = json_array_get(level->container, level->place);
        (void)snprintf(digits, sizeof digits, "%zu", level->place++);
        if (!value || json_is_string(value))
            return value;
        key = text_of(digits);
    } else {
        if (!level->member)
            return NULL;
        value = json_object_iter_value(level->member);
        key = text_trim(text_of(json_object_iter_key(level->member)));
        level->member = json_object_iter_next(level->container, level->member);
    }
    buffer_append(path, text_of(outermost ? "" : "."));
    buffer_append(path, key);
    return value;
}

static int read_object(struct parser *parser, json_t *object, saew_error *error)
{
    struct buffer *path = &((struct jsonl *)parser->state)->path;
    struct level levels[NESTING_LIMIT] = {{object, json_object_iter(object), 0, 0, false}};
    int code = SAEW_OK;
    for (size_t depth = 1; depth && !code;) {
        json_t *value = advance(&levels[depth - 1], path, depth == 1);
        const bool in_list = levels[depth - 1].in_list;
        if (path->failed)
            return error_no_memory(error);
        if (!value)
            depth--;
        else if (!path->length)
            code = error_set(error, SAEW_MALFORMED, "a key is empty; give it a name");
        else if (!json_is_object(value) && !json_is_array(value))
            code = read_scalar(parser->columns, buffer_text(path), value, in_list, error);
        else if (depth == NESTING_LIMIT)
            code =
                error_set(error, SAEW_MALFORMED, "\"%.*s\" is nested past the limit of %d levels",
                          QUOTED(buffer_text(path)), NESTING_LIMIT);
        else
            levels[depth++] = (struct level){value, json_object_iter(value), 0, path->length,
                                             in_list || json_is_array(value)};
    }
    return code;
}

static int refuse_syntax(saew_name line, const json_error_t *fault, saew_error *error)
{
    const enum json_error_code cause = json_error_code(fault);
    if (cause == json_error_out_of_memory)
        return error_no_memory(error);
    const char *fix = "";
    if (cause == json_error_premature_end_of_input || line.text[0] != '{')
        fix = "; JSON Lines has one whole object on each line, as `jq -c` prints";
    return error_set(error, SAEW_MALFORMED, "this is not JSON: %s, at character %d%s", fault->text,
                     fault->column, fix);
}

/* Finds the number that `text` starts with, and says if it is an integer too long for Jansson. */
static bool take_number(saew_name text, saew_name *number)
{
    const char *digits = text.text + (text.text[0] == '-');
    const char *end = digits;
    while (end < text_end(text) && (is_digit(*end) || text_has(text_of("+-.eE"), *end)))
        end++;
    *number = text_between(text.text, end);
    uint64_t unused = 0;
    return text_is_digits(text_between(digits, end)) && !decimal_scan_index(digits, end, &unused);
}

/* Does what Jansson has no option for. It spells as null the NaN that Python's json module writes,
 * quotes integers of 2^63 or more so that they keep their digits, and counts the values (each
 * follows a comma or a bracket) before they take memory. */
static int screen_line(saew_name *line, struct buffer *copy, saew_error *error)
{
    size_t values = 0;
    bool in_string = false;
    copy->length = 0;
    for (saew_name rest = *line; rest.length;) {
        const char next = rest.text[0];
        saew_name piece = {rest.text, next == '\\' && rest.length > 1 ? 2 : 1};
        in_string ^= next == '"';
        values += !in_string && (next == ',' || next == '[' || next == '{');
        const bool is_number = !in_string && (is_digit(next) || next == '-');
        const saew_name quote = {"\"", is_number && take_number(rest, &piece)};
        if (!in_string && text_take_prefix(&rest, "NaN"))
            piece = text_of("null");
        else
            rest = text_between(text_end(piece), text_end(rest));
        buffer_append(copy, quote);
        buffer_append(copy, piece);
        buffer_append(copy, quote);
    }
    *line = buffer_text(copy);
    if (values > VALUE_COUNT_LIMIT)
        return error_set(error, SAEW_MALFORMED, "the row has more than the limit of %d values",
                         VALUE_COUNT_LIMIT);
    return copy->failed ? error_no_memory(error) : SAEW_OK;
}

static int read_jsonl_row(struct parser *parser, saew_error *error)
{
    saew_name line;
    int code = parser_line(parser, &line, error);
    if (code || !line.text)
        return code;
    line = text_between(skip_blanks(line.text, text_end(line)), text_end(line));
    if (line.text[0] == '[')
        return error_set(error, SAEW_MALFORMED,
                         "this is a JSON array, but JSON Lines has one object on each line; "
                         "`jq -c '.[]'` converts it");
    json_error_t fault;
    json_t *object = line.length <= VALUE_COUNT_LIMIT
                         ? json_loadb(line.text, line.length, JSON_REJECT_DUPLICATES, &fault)
                         : NULL;
    if (!object) {
        code = screen_line(&line, &((struct jsonl *)parser->state)->line, error);
        if (code)
            return code;
        object = json_loadb(line.text, line.length, JSON_REJECT_DUPLICATES, &fault);
    }
    code = object ? read_object(parser, object, error) : refuse_syntax(line, &fault, error);
    json_decref(object);
    return code ? code : columns_end_row(parser->columns, error);
}

static int open_jsonl(struct parser *parser, saew_error *error)
{
    parser->state = calloc(1, sizeof(struct jsonl));
    const int code = parser->state ? columns_new(parser, true, error) : error_no_memory(error);
    return code ? code : columns_settle(parser->columns, read_jsonl_row, error);
}

const struct format jsonl_format = {
    .named = true, .open = open_jsonl, .read_row = read_jsonl_row, .close = close_jsonl};
