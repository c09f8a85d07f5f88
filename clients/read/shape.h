/* Finding a CSV file's separator and header, from its first records. */
#ifndef READ_SHAPE_H
#define READ_SHAPE_H

#include "format.h"

struct shape {
    char separator;
    size_t width;         /* the usual number of fields */
    uint64_t header_line; /* 0 if there is none */
    uint64_t first_line;  /* the header's, or else the first row's; all above it is a title */
};

int shape_find(struct reader *reader, struct shape *shape, saew_error *error);

#endif
