/* The options in a saved model; docs/internals/save-format.md has the bytes. */
#ifndef SAEW_MODEL_SAVED_OPTIONS_H
#define SAEW_MODEL_SAVED_OPTIONS_H

#include "model/options.h"

void settings_save(const struct settings *settings, struct archive *archive);

/* Checks slots against the model's `slots` features. The settings are to be freed even after a
 * failure. */
void settings_load(struct settings *settings, size_t slots, struct archive *archive);

/* Its steps, for a format that has the options in another order. */
void settings_load_slot_count(struct settings *settings, size_t slots, struct archive *archive);
void settings_load_number(const struct model_option *option, struct settings *settings,
                          struct archive *archive);
void settings_set_choice(const struct model_option *option, const char *name,
                         struct settings *settings, struct archive *archive);

#endif
