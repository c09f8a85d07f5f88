/* From a caller's named options to a model's settings. */
#ifndef SAEW_MODEL_OPTIONS_H
#define SAEW_MODEL_OPTIONS_H

#include "features/table.h"
#include "model/option_table.h"
#include "saew/settings.h"

struct settings settings_defaults(void);
void settings_free(struct settings *settings);

/* Adds the coordinates of the vectors to the table, which must be empty. The settings are to be
 * freed even after a failure. */
int settings_parse(struct settings *settings, struct map *table, struct table_room room,
                   const saew_option *options, size_t count, saew_error *error);

/* SAEW_CONFLICT, naming an option, unless the two are the same. */
int settings_compare(const struct settings *own, const struct map *own_table,
                     const struct settings *other, const struct map *other_table,
                     saew_error *error);

/* Text from outside, if it is short and plain enough for a message, and else "...". */
const char *quotable(const char *text);

#endif
