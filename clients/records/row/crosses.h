/* Named crosses. A cross of two sources, which are columns or namespaces, gives a row the product
 * of each feature of the one with each of the other, under the name "LEFT*RIGHT". */
#ifndef RECORDS_CROSSES_H
#define RECORDS_CROSSES_H

#include "clients/records/options.h"
#include "rows.h"

enum {
    CROSS_SOURCES = 64,
};

/* A bit for each place in `source`. */
typedef uint64_t source_set;

/* All zeros has no crosses. */
struct crosses {
    struct buffer pairs; /* two bytes each: places in `source` */
    size_t sources;
    struct {
        json_t *name;
        struct buffer factors; /* its entries in the row being read */
    } source[CROSS_SOURCES];
};

/* The name under which a source that the user typed is kept. */
typedef saew_name source_speller(void *context, saew_name typed);

/* Takes the crosses of the schema, and then those of --cross. `spell` may be NULL. */
int crosses_load(struct crosses *crosses, const struct reader_options *options,
                 source_speller *spell, void *context, saew_error *error);
void crosses_free(struct crosses *crosses);

/* Where the next entry of the row being read will go. */
struct entry_mark {
    size_t entry, text;
};

static inline struct entry_mark crosses_mark(const struct rows *rows)
{
    return (struct entry_mark){rows->builder.entries, rows->builder.text_size};
}

/* Says that the entries added since `mark` come from these sources. */
void crosses_collect(struct crosses *crosses, source_set sources, const struct rows *rows,
                     struct entry_mark mark);

/* Adds the products of what was collected to the row being read. */
int crosses_multiply(const struct crosses *crosses, struct rows *rows, saew_error *error);
void crosses_forget_row(struct crosses *crosses);

/* Adds "crosses" to a schema, if there are any. Returns false if memory runs out. */
bool crosses_save(const struct crosses *crosses, json_t *schema);

#endif
