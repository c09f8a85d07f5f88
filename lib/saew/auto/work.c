#include "saew/auto/work.h"

#include <math.h>

/* The first sessions are short, and cannot pay for themselves. This is about a second. No more is
 * ever saved up, which still lets a settled model follow a change at once. */
static const double ALLOWANCE = 1e8;

/* Sessions may take this many times the work on the gradients. */
static const double SHARE = 1;

/* A gradient costs as much as so many values, besides its own. */
static const double GRADIENT_VALUES = 32;

/* So many multiplications of dense algebra take as long as one value. */
static const double DENSE_SPEED = 150;

void work_init(struct work *work)
{
    work->credit = ALLOWANCE;
}

void work_earn(struct work *work, size_t values)
{
    const double credit = work->credit + SHARE * ((double)values + GRADIENT_VALUES);
    work->credit = credit < ALLOWANCE ? credit : ALLOWANCE;
}

/* Five products of a triangle with a vector, each entry used twice. */
void work_spend_on_epoch(struct work *work, size_t members)
{
    work->credit -= 5 * pow((double)members, 2) / DENSE_SPEED;
}

/* The sample's outer products, the sweeps, and the review of the tail. */
void work_spend_on_session(struct work *work, size_t members, size_t sampled_values,
                           size_t candidates)
{
    const double size = (double)members;
    work->credit -=
        size * ((double)sampled_values + size * size) / DENSE_SPEED + (double)candidates;
}
