/* Writing down a schema, and adding to one what a later file has shown. */
#ifndef RECORDS_SCHEMA_SAVE_H
#define RECORDS_SCHEMA_SAVE_H

#include "column.h"

/* Both give the caller a new object, or NULL if there is nothing to keep or no memory. The first is
 * the schema that the parser follows, with what its rows have shown so far. */
json_t *schema_of(const struct parser *parser);

/* Nothing that `kept` has settled changes. It may be NULL, and `later` is released. */
json_t *schema_merged(const json_t *kept, json_t *later);

#endif
