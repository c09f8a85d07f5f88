/* From a caller's named options to a model's settings. */
#ifndef SAEW_MODEL_OPTIONS_H
#define SAEW_MODEL_OPTIONS_H

#include "features/table.h"
#include "saew/settings.h"

/* Adds the coordinates of `keep` and `start` to the table, which must be empty. The settings are to
 * be freed even after a failure. */
int settings_parse(struct settings *settings, struct map *table, struct table_room room,
                   const saew_option *options, size_t count, saew_error *error);

/* SAEW_CONFLICT, naming an option, unless the two are the same. */
int settings_compare(const struct settings *own, const struct map *own_table,
                     const struct settings *other, const struct map *other_table,
                     saew_error *error);

/* Loads into zeroed settings, checking slots against the `slots` features of the model. */
void settings_transfer(struct settings *settings, size_t slots, struct archive *archive);

void settings_free(struct settings *settings);

const char *schedule_name(enum schedule schedule);

#endif
