/* The rows of a window as a tuner takes them, less any that a lone absurd number would let rule the
 * whole fit. */
#ifndef SAEW_ENSEMBLE_REFIT_DATA_H
#define SAEW_ENSEMBLE_REFIT_DATA_H

#include "base/row_builder.h"
#include "ensemble/window.h"

/* All zeros is empty. */
struct excerpt {
    struct row_builder builder;
    struct block estimate_margin; /* SAEW's, from before it learned the row */
};

/* Takes the newest rows that a tuning within `memory` bytes can hold. `label_centre` is the typical
 * label. With no memory it returns false; the excerpt must be freed either way. */
bool excerpt_make(struct excerpt *excerpt, const struct window *window, size_t slots,
                  double label_centre, size_t memory);
void excerpt_free(struct excerpt *excerpt);

#endif
