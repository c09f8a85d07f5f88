/* The models that a key may use: patterns with commas between them, each a name or a prefix and a
 * star. Other patterns could not be held against a subscription, which is a prefix too. */
#ifndef SAEWD_SERVICE_SCOPE_H
#define SAEWD_SERVICE_SCOPE_H

#include "daemon/service/registry.h"

/* A model's topic is its name and a slash. A pattern stands for all that start with `text`. */
struct topic_prefix {
    char text[LONGEST_MODEL_NAME + 1];
    size_t length;
};

bool scope_is_valid(const char *scope);

/* Reads the next pattern of a valid scope, and returns false after the last. */
bool scope_next(const char **scope, struct topic_prefix *prefix);

/* A scope of NULL has every model. */
bool scope_has(const char *scope, saew_name model);

bool topic_starts_with(saew_name model, saew_name prefix);

#endif
