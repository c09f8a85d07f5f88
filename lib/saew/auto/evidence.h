/* What a session's fresh gradients say of the model that chose their point. Their innovation is
 * their sum less what the model expected. */
#ifndef SAEW_AUTO_EVIDENCE_H
#define SAEW_AUTO_EVIDENCE_H

#include "saew/auto/character.h"
#include "saew/auto/dispersion.h"

/* One row of great leverage shows as much in an alternating sum as in the plain one. So a slope's
 * variance is at least this share of what those show; all of it would often be too much by chance.
 */
static const double ALTERNATING_SHARE = 0.5;

struct evidence {
    double rows, gradients;
    struct character character;

    double
        least_level; /* a lower one would take the dispersion down to the rounding of the point */

    /* Chi-squareds of the innovation, for independent rows. */
    double whole, freedom; /* of all the members together, and their number */
    double usual, largest; /* of one member: the mean, and the most */

    /* Of the move from the centre to the session's average point. */
    double moved;
    double moved_level;  /* the level of the members that moved, by their shares of it */
    double slope;        /* the gradients' along it */
    double alternating;  /* the squared slopes of the epochs' alternating sums */
    double model_slope;  /* the model's at the centre, for as many rows */
    bool began_downhill; /* by the gradients that were taken at the centre */
};

/* Adds what an epoch of so many rows says of the dispersion, as if they were independent and of
 * level 1. */
void evidence_add_secant(const struct active *active, double rows, double dispersion,
                         struct secant *secant);

/* At the end of an epoch. Before there is a dispersion there is no model, and only a character. */
struct evidence evidence_weigh(const struct active *active, double dispersion, double inflation,
                               bool noisy);

/* The variance of the gradients' sum, over that of independent rows of level 1. A run of small
 * gradients may be luck, as between clicks, so a level below 1 is believed only by its root, and in
 * a lull not at all. */
double evidence_noise(const struct evidence *evidence, double inflation);

/* The slope along the move, in standard errors. One that began uphill did not overshoot, and has 0.
 */
double evidence_uphill(const struct evidence *evidence, double inflation);

#endif
