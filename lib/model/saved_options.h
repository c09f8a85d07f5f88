/* The options in a saved model; docs/internals/save-format.md has the bytes. */
#ifndef SAEW_MODEL_SAVED_OPTIONS_H
#define SAEW_MODEL_SAVED_OPTIONS_H

#include "saew/settings.h"

void settings_save(const struct settings *settings, struct archive *archive);

/* Checks slots against the model's `slots` features. The settings are to be freed even after a
 * failure. */
void settings_load(struct settings *settings, size_t slots, struct archive *archive);

#endif
