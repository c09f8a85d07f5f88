/* JSON Lines: one object a line. */
#include <stdlib.h>

#include "clients/records/table/object.h"
#include "format.h"

enum {
    VALUE_COUNT_LIMIT = 1000000,
};

static void close_jsonl(void *state)
{
    objects_free(state);
    free(state);
}

static int read_jsonl_row(struct parser *parser, saew_error *error)
{
    struct objects *objects = parser->state;
    saew_name line;
    int code = parser_line(parser, &line, error);
    if (code || !line.text)
        return code;
    const char first = *skip_blanks(line.text, text_end(line));
    if (first == '[')
        return error_set(error, SAEW_MALFORMED,
                         "this is a JSON array, but JSON Lines has one object on each line; "
                         "`jq -c '.[]'` converts it");
    const struct token *object = NULL;
    saew_error cause;
    code = objects_parse(objects, line, VALUE_COUNT_LIMIT, &object, &cause);
    if (!code)
        return object_read_cells(objects, object, parser->columns, error);
    return error_set(error, code, "%s%s", cause.message,
                     objects->cut_short || first != '{'
                         ? "; JSON Lines has one whole object on each line, as `jq -c` prints"
                         : "");
}

static int open_jsonl(struct parser *parser, saew_error *error)
{
    parser->state = calloc(1, sizeof(struct objects));
    const int code = parser->state ? columns_new(parser, true, error) : error_no_memory(error);
    input_rewind(input_of(parser));
    return code ? code : columns_settle(parser->columns, read_jsonl_row, error);
}

const struct format jsonl_format = {
    .named = true, .open = open_jsonl, .read_row = read_jsonl_row, .close = close_jsonl};
