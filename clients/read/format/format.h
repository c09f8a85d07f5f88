/* The file formats, and telling which one a file is in. */
#ifndef READ_FORMAT_H
#define READ_FORMAT_H

#include "file.h"

struct format {
    bool named; /* its features have names, not indices */
    /* Checks the options, and may look at the sample and set the parser's `columns` and `state`. */
    int (*open)(struct parser *parser, saew_error *error);
    parse_row *read_row;
    void (*close)(void *state);
};

extern const struct format svmlight_format;
extern const struct format vw_format;
extern const struct format csv_format;
extern const struct format jsonl_format;

/* Goes by the option, else the file's ending, else its first lines. */
int format_choose(struct parser *parser, const char *path, const struct format **format,
                  saew_error *error);

#endif
