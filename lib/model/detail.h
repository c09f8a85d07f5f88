/* The intervals and the importance of an estimate's weights. docs/intervals.md has the method. */
#ifndef SAEW_MODEL_DETAIL_H
#define SAEW_MODEL_DETAIL_H

#include "model/model.h"

/* `weights` has those of one output after another. `detail` gets all their lower ends, then the
 * upper ends, then the importances. Returns false with no memory. */
bool detail_compute(const saew_model *model, struct sparse weights, const uint64_t *output_size,
                    double *detail);

#endif
