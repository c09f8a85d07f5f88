/* The schema: how the training file's columns became features, so that a later file is read the
 * same way. docs/files.md gives its fields. */
#ifndef RECORDS_SCHEMA_H
#define RECORDS_SCHEMA_H

#include "column.h"

#define IGNORED_TYPE "ignored"

/* The entries of the schema that is followed, or NULL if it has none. */
const json_t *schema_columns(const struct columns *columns);

/* Accepts NULL. */
int schema_check(const json_t *schema, saew_error *error);

/* Sets `hints` from the `schema` option or, without one, from the `known` names. */
int schema_load(struct columns *columns, saew_error *error);

/* Gives the column the name, kind and spellings that it had in training. */
int schema_apply(struct columns *columns, struct column *column, saew_error *error);

/* Checks that the columns which the model was trained on are there. */
int schema_require(struct columns *columns, saew_error *error);

/* Warns if training had no such column. */
void schema_doubt_column(struct columns *columns, const struct column *column);

/* Whether training had this name only in another letter case. */
bool schema_respells(struct columns *columns, saew_name name);

/* Whether the name is that of a feature which a column gives, such as "town=Paris". */
bool schema_makes(const struct columns *columns, saew_name name);

/* For finding a CSV file's dialect: whether training had no header, had this name in its header, or
 * lets a file with no header have so many columns. */
bool schema_has_no_header(const struct columns *columns);
bool schema_has_name(struct columns *columns, saew_name name);
bool schema_has_width(const struct columns *columns, size_t width);

/* The names of the columns of a file with no header. `*names` stays NULL if no order is known. */
int schema_order(struct columns *columns, size_t width, json_t **names, saew_error *error);

#endif
