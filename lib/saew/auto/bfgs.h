/* The model's curvature where gradients have no fresh noise, and so no covariance to stand in for
 * it. Their secants are exact instead, and the update of Broyden, Fletcher, Goldfarb and Shanno
 * learns it from those. */
#ifndef SAEW_AUTO_BFGS_H
#define SAEW_AUTO_BFGS_H

#include "saew/auto/active.h"

/* Bends C until the model gives the session's mean gradient at its average point. */
void bfgs_update(struct active *active, double dispersion);

/* Puts the session's mean gradient, for so many rows, in the place of the members' sums. An exact
 * gradient needs no average, and sums leave out the zeros that it has where a weight is right. */
void bfgs_anchor(const struct active *active, struct coordinate *coordinates, double rows);

/* Writes the correlations for new members: member i had the seat `former[i]`, or 0. The former ones
 * keep their entries. A newcomer is uncorrelated. */
void bfgs_reseat(struct risk *risk, size_t former_size, const uint16_t *former);

#endif
