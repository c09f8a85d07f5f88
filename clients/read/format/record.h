/* CSV records, split into fields by libcsv. */
#ifndef READ_RECORD_H
#define READ_RECORD_H

#include <csv.h>

#include "file.h"

enum {
    COLUMN_LIMIT = 1000000,
    SHORT_FIELD = 16, /* so many bytes can be read from the start of a field that is not empty */
};

struct span {
    size_t start, length;
};

struct record {
    struct csv_parser parser;
    char separator; /* a space stands for any run of them */
    struct buffer text;
    struct buffer spans; /* of each field in `text` */
    size_t count;
    size_t filled; /* the count without the empty fields at the end */
    size_t width;  /* the count that a record is expected to have; 0 if that is not known */
    bool complete;
    bool lone_column;    /* then "" is a missing cell, and no empty row */
    uint64_t empty_line; /* the first that was passed over for having only empty fields */
};

void record_init(struct record *record, char separator);
void record_free(struct record *record);

/* Reads the next record that has a filled field, and sets row.line as parser_line does. */
int record_read(struct record *record, struct parser *parser, saew_error *error);

/* Without the blanks around it. Empty past the last field. */
static inline saew_name record_field(const struct record *record, size_t place)
{
    if (place >= record->filled)
        return text_of("");
    const struct span span = ((const struct span *)(const void *)record->spans.bytes)[place];
    return (saew_name){record->text.bytes + span.start, span.length};
}

#endif
