/* A parser whose rows come from the lines of a file. */
#ifndef READ_FILE_H
#define READ_FILE_H

#include "clients/records/row/parser.h"
#include "input.h"

struct file {
    struct parser parser;
    struct input input;
    struct buffer line; /* with its no-break spaces made plain */
};

/* Every parser that a format is given is a file's. */
static inline struct input *input_of(struct parser *parser)
{
    return &((struct file *)parser)->input;
}

/* The next line that is not blank, with row.line set. Its text is NULL if there is none. */
int parser_line(struct parser *parser, saew_name *line, saew_error *error);

/* The same, for a format of words between blanks, where a no-break space is a blank too. */
int parser_line_of_words(struct parser *parser, saew_name *line, saew_error *error);

#endif
