/* Reading a later file the way the training file was read. docs/files.md gives a layout's fields.
 */
#ifndef READ_LAYOUT_H
#define READ_LAYOUT_H

#include "sheet.h"

/* Accepts NULL. */
int layout_check(const json_t *layout, saew_error *error);

/* Sets the sheet's hints from the `layout` option or, without one, from the `known` names. */
int layout_load(struct sheet *sheet, saew_error *error);

/* Gives the column the name, kind and spellings that it had in training. */
int layout_apply(struct sheet *sheet, struct column *column, saew_error *error);

/* Checks that the columns which the model was trained on are there. */
int layout_require(struct sheet *sheet, saew_error *error);

/* Returns false if memory runs out. */
bool layout_save(const struct sheet *sheet, json_t *layout);

#endif
