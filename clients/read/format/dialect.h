/* Finding a CSV file's separator and header, from its first records. */
#ifndef READ_DIALECT_H
#define READ_DIALECT_H

#include "file.h"

struct dialect {
    char separator;
    size_t width;         /* the usual number of fields */
    uint64_t header_line; /* 0 if there is none */
    uint64_t first_line;  /* the header's, or else the first row's; all above it is a title */
};

int dialect_find(struct parser *parser, struct dialect *dialect, saew_error *error);

#endif
