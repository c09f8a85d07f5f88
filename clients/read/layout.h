/* Reading a later file the way the training file was read. docs/files.md gives a layout's fields.
 */
#ifndef READ_LAYOUT_H
#define READ_LAYOUT_H

#include "table.h"

/* Accepts NULL. */
int layout_check(const json_t *layout, saew_error *error);

/* Sets the table's hints from the `layout` option or, without one, from the `known` names. */
int layout_load(struct table *table, saew_error *error);

/* Gives the column the name, kind and spellings that it had in training. */
int layout_apply(struct table *table, struct column *column, saew_error *error);

/* Checks that the columns which the model was trained on are there. */
int layout_require(struct table *table, saew_error *error);

/* Returns false if memory runs out. */
bool layout_save(const struct table *table, json_t *layout);

#endif
