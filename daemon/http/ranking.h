/* Searching names, and picking one page of a model's weights in time linear in their number. */
#ifndef SAEWD_HTTP_RANKING_H
#define SAEWD_HTTP_RANKING_H

#include <stdbool.h>

#include "base/feature_name.h"
#include "saew.h"

enum match {
    MATCH_NONE,
    MATCH_PART,
    MATCH_WHOLE,
};

/* Ignores letter case, in any script. An empty filter is a part of every name. */
enum match match_name(saew_name name, saew_name filter);

/* Whole matches come first, then the more important weights, then the larger. */
struct ranking {
    const saew_vector *weights;
    const double *importance;
    size_t first, end; /* the places to choose from */
    saew_name filter;
    size_t skip, most;
};

/* Writes the places of `count` weights, which is `most` at most. False if there is no memory. */
bool rank_weights(const struct ranking *ranking, size_t *places, size_t *count, size_t *matching);

#endif
