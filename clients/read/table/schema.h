/* The schema: how the training file's columns became features, so that a later file is read the
 * same way. docs/files.md gives its fields. */
#ifndef READ_SCHEMA_H
#define READ_SCHEMA_H

#include "column.h"

/* Accepts NULL. */
int schema_check(const json_t *schema, saew_error *error);

/* Sets `hints` from the `schema` option or, without one, from the `known` names. */
int schema_load(struct columns *columns, saew_error *error);

/* Gives the column the name, kind and spellings that it had in training. */
int schema_apply(struct columns *columns, struct column *column, saew_error *error);

/* Checks that the columns which the model was trained on are there. */
int schema_require(struct columns *columns, saew_error *error);

/* Returns false if memory runs out. */
bool schema_save(const struct columns *columns, json_t *schema);

#endif
