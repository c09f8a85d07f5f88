/* JSON Lines: one object a line, flattened into the sheet's cells. */
#include <stdio.h>
#include <stdlib.h>

#include "sheet.h"

enum {
    NESTING_LIMIT = 16,
    VALUE_COUNT_LIMIT = 1000000, /* Jansson takes up to 250 bytes for each */
};

/* The integers up to this size are all doubles. */
static const json_int_t exact_integers = (json_int_t)1 << 53;

struct jsonl {
    struct buffer path; /* of the value being read, such as "user.scores.0" */
    struct buffer line; /* rewritten without NaN */
};

/* An object or a list, and how far it has been read. */
struct level {
    json_t *container;
    void *member;
    size_t place;
    size_t path_length;
};

static void close_jsonl(void *state)
{
    struct jsonl *jsonl = state;
    buffer_free(&jsonl->path);
    buffer_free(&jsonl->line);
    free(jsonl);
}

static int open_jsonl(struct reader *reader, saew_error *error)
{
    reader->state = calloc(1, sizeof(struct jsonl));
    const int code = reader->state ? sheet_new(reader, true, error) : error_no_memory(error);
    return code ? code : sheet_settle(reader->sheet, error);
}

static int read_scalar(struct sheet *sheet, saew_name path, const json_t *value, saew_error *error)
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
    const int code = sheet_column(sheet, path, &column, error);
    return code ? code : sheet_cell(sheet, column, cell, error);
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

static int read_object(struct reader *reader, json_t *object, saew_error *error)
{
    struct buffer *path = &((struct jsonl *)reader->state)->path;
    struct level levels[NESTING_LIMIT] = {{object, json_object_iter(object), 0, 0}};
    int code = SAEW_OK;
    for (size_t depth = 1; depth && !code;) {
        json_t *value = advance(&levels[depth - 1], path, depth == 1);
        if (path->failed)
            return error_no_memory(error);
        if (!value)
            depth--;
        else if (!path->length)
            code = error_set(error, SAEW_MALFORMED, "a key is empty; give it a name");
        else if (!json_is_object(value) && !json_is_array(value))
            code = read_scalar(reader->sheet, buffer_text(path), value, error);
        else if (depth == NESTING_LIMIT)
            code =
                error_set(error, SAEW_MALFORMED, "\"%.*s\" is nested past the limit of %d levels",
                          QUOTED(buffer_text(path)), NESTING_LIMIT);
        else
            levels[depth++] = (struct level){value, json_object_iter(value), 0, path->length};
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

/* Every value follows a comma or an opening bracket. */
static bool has_too_many_values(saew_name line)
{
    size_t values = 0;
    bool in_string = false;
    for (size_t at = 0; line.length > VALUE_COUNT_LIMIT && at < line.length; at++) {
        const char character = line.text[at];
        at += character == '\\';
        in_string ^= character == '"';
        values += !in_string && (character == ',' || character == '[' || character == '{');
    }
    return values > VALUE_COUNT_LIMIT;
}

/* Python's json module writes a missing number as NaN, which JSON does not have. */
static saew_name replace_nan(saew_name line, struct buffer *rewritten)
{
    static const char nan_word[] = "NaN";
    if (!memmem(line.text, line.length, nan_word, strlen(nan_word)))
        return line;
    rewritten->length = 0;
    for (bool in_string = false; line.length;) {
        if (!in_string && text_take_prefix(&line, nan_word)) {
            buffer_append(rewritten, text_of("null"));
            continue;
        }
        const size_t length = line.text[0] == '\\' && line.length > 1 ? 2 : 1;
        in_string ^= line.text[0] == '"';
        buffer_append(rewritten, (saew_name){line.text, length});
        line = text_between(line.text + length, text_end(line));
    }
    return buffer_text(rewritten);
}

static int read_jsonl_row(struct reader *reader, saew_error *error)
{
    saew_name line;
    int code = reader_line(reader, &line, error);
    if (code || !line.text)
        return code;
    line = text_between(skip_blanks(line.text, text_end(line)), text_end(line));
    if (line.text[0] == '[')
        return error_set(error, SAEW_MALFORMED,
                         "this is a JSON array, but JSON Lines has one object on each line; "
                         "`jq -c '.[]'` converts it");
    if (has_too_many_values(line))
        return error_set(error, SAEW_MALFORMED, "the row has more than the limit of %d values",
                         VALUE_COUNT_LIMIT);
    struct jsonl *jsonl = reader->state;
    line = replace_nan(line, &jsonl->line);
    if (jsonl->line.failed)
        return error_no_memory(error);
    json_error_t fault;
    json_t *object = json_loadb(line.text, line.length, JSON_REJECT_DUPLICATES, &fault);
    if (!object && json_error_code(&fault) == json_error_numeric_overflow)
        object = json_loadb(line.text, line.length,
                            JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &fault);
    code = object ? read_object(reader, object, error) : refuse_syntax(line, &fault, error);
    json_decref(object);
    return code;
}

const struct format jsonl_format = {"JSON Lines", true, open_jsonl, read_jsonl_row, close_jsonl};
