/* Tells rows that were sorted from a stream that changes. In both, the recent rows differ from the
 * others, but only a change makes the others obsolete.
 *
 * Rows are sorted by label if labels come in runs and each part of the window has a narrow range of
 * them. If the parts hold whole periods instead, they are as good as shuffled.
 *
 * Rows are sorted by a feature if, along the whole stream, it moves one way, varies little in any
 * one stretch, and takes the label's mean with it. It may turn back once, if it moves the label
 * more than seasons do. A counter or a time does not count, since rows in its order are a stream.
 */
#ifndef SAEW_ENSEMBLE_SORTING_H
#define SAEW_ENSEMBLE_SORTING_H

#include "ensemble/refit_data.h"

/* Old rows must weigh as the rows that they stand for. Returns false with no memory. */
bool find_sorting(struct refit_data *data, size_t slots, bool labels_in_runs, bool *sorted);

#endif
