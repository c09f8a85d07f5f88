#include "file.h"

int parser_line(struct parser *parser, saew_name *line, saew_error *error)
{
    int code = SAEW_OK;
    do
        code = input_line(input_of(parser), line, error);
    while (!code && line->text && !text_trim(*line).length);
    parser->row.line = line->text || code == SAEW_LIMIT ? input_of(parser)->line : 0;
    return code;
}

int parser_line_of_words(struct parser *parser, saew_name *line, saew_error *error)
{
    const int code = parser_line(parser, line, error);
    if (code || !line->text)
        return code;
    struct buffer *plain = &((struct file *)parser)->line;
    *line = text_plain_spaces(*line, plain);
    return plain->failed ? error_no_memory(error) : SAEW_OK;
}
