/* Writing down a schema, and adding to one what a later file has shown. */
#ifndef READ_SCHEMA_SAVE_H
#define READ_SCHEMA_SAVE_H

#include "column.h"

/* Both return false if memory runs out. */
bool schema_save(const struct columns *columns, json_t *schema);

/* Nothing that `kept` has settled changes. */
bool schema_merge(json_t *kept, const json_t *later);

#endif
