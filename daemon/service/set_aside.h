/* The names of the models that were set aside, because a request to each crashed every replay.
 * Such a model is in no registry, and its name is refused, so that no producer starts it afresh. */
#ifndef SAEWD_SERVICE_SET_ASIDE_H
#define SAEWD_SERVICE_SET_ASIDE_H

#include "daemon/service/registry.h"

#define SET_ASIDE_FOLDER "set-aside"

/* All zeros has none. */
struct set_aside {
    char (*names)[LONGEST_MODEL_NAME + 1];
    size_t count;
};

bool set_aside_has(const struct set_aside *list, saew_name name);

/* The name must be a model's, and may be there already. Returns false with no memory. */
bool set_aside_add(struct set_aside *list, saew_name name);
void set_aside_clear(struct set_aside *list);

#endif
