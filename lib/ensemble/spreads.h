/* The spreads that nothing else knows: under the paper's schedules, and in a model that an earlier
 * release saved. */
#ifndef SAEW_ENSEMBLE_SPREADS_H
#define SAEW_ENSEMBLE_SPREADS_H

#include "ensemble/window.h"

/* If all the spreads are 0, takes them from the window's rows. Returns false with no memory. */
bool window_fill_spreads(const struct window *window, struct sparse weights,
                         struct assessment *assessment);

#endif
