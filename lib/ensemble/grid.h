/* The calibration of SAEW's authors: BOA over a grid of `fixed` learners in U, d0, alpha and r. */
#ifndef SAEW_ENSEMBLE_GRID_H
#define SAEW_ENSEMBLE_GRID_H

#include "ensemble/examples.h"

/* A row learner for use inside the ensemble, or NULL with no memory. Its margin is the mixture of
 * its learners' estimates, and its estimate is that of the one with the least recent loss. */
struct row_learner *grid_new(const struct settings *settings);

#endif
