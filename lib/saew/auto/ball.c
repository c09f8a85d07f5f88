#include "saew/auto/ball.h"

#include <math.h>

/* The step is the favourite, and is taken whole unless the centre has gained on it. A remainder of
 * the centre would keep the features that the target has dropped. */
static const struct experts_prior STAY_OR_STEP = {
    .count = 2, .favourite = 1, .fall = 1, .least_first = 0.38};

/* The radius is this many times the last move, and falls no faster than by this factor. Noise alone
 * moves each weight, so a standard error for each counts as moved. */
static const double GROWTH = 2;

/* A step that makes the gradients outliers is cut to this share, and to nothing after three cuts.
 */
static const double BACKTRACK = 0.25;

void ball_init(struct ball *ball)
{
    *ball = (struct ball){0};
    experts_init(&ball->experts, &STAY_OR_STEP);
}

void ball_open(struct ball *ball, double moved, double distance, size_t support)
{
    ball->earned = fmax(GROWTH * moved, ball->earned / GROWTH);
    ball->radius = ball->earned + GROWTH * (double)(support + 1);
    ball->reach = distance > ball->radius ? ball->radius / distance : 1;
    experts_init(&ball->experts, &STAY_OR_STEP);
}

void ball_update(struct ball *ball, double slope, double rate, bool outliers)
{
    if (outliers && slope > 0 && ball_share(ball) > 0)
        ball->reach = ball->reach > pow(BACKTRACK, 3) ? ball->reach * BACKTRACK : 0;
    experts_update(&ball->experts, (double[]){0, ball->reach * slope}, rate);
}

double ball_share(const struct ball *ball)
{
    return ball->reach * (1 - ball->experts.weight[0]);
}

void ball_transfer(struct ball *ball, struct archive *archive)
{
    experts_transfer(&ball->experts, archive);
    archive_f64(archive, &ball->earned, 1);
    archive_f64(archive, &ball->radius, 1);
    archive_finite(archive, &ball->reach, 1);
}
