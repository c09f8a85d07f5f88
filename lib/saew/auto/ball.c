#include "saew/auto/ball.h"

#include <math.h>

/* The first radius in margins, and the share of a move that is left after it has overshot. */
static const double SHRINKING = 0.5;

/* After an overshoot the growth starts again from 1, and rises by this with each session. If it
 * rose at once, a loss of bounded slope would circle the optimum for ever. */
static const double RAMP = 1.75;

/* The growth is at most the first while the radius is within a factor of the third of one margin,
 * where a longer step could make an exponential loss overflow. Elsewhere a steady descent may speed
 * up to the second. */
static const double GROWTH = 3;
static const double FAR_GROWTH = 10;
static const double RISKY_MARGINS = 30;

/* The first cut leaves this share of the move, and each further one its square. So many cuts reach
 * labels of 1e-6 from the first ball. */
static const double CUT = 0.25;
static const uint64_t MOST_CUTS = 7;

/* A standard error of the tail may be so many radii. A settled ball is about one, and must not
 * shorten the tail's steps by chance. */
static const double TAIL_RADII = 4;

/* So that a loss with no minimum leaves the point finite. */
static const double VAST_RADIUS = 1e100;

void ball_init(struct ball *ball)
{
    *ball = (struct ball){.reach = 1, .growth = GROWTH};
}

void ball_begin(struct ball *ball, double margin)
{
    ball->margin = margin;
    ball->radius = SHRINKING * margin;
}

void ball_aim(struct ball *ball, double distance)
{
    ball->reach = distance <= ball->radius ? 1 : isfinite(distance) ? ball->radius / distance : 0;
}

double ball_tail_dispersion(const struct ball *ball, double dispersion, double rows)
{
    return fmin(dispersion, TAIL_RADII * ball->radius * sqrt(rows));
}

double ball_move(double moved, double tail_dispersion, double rows)
{
    return hypot(moved, tail_dispersion / TAIL_RADII / sqrt(rows));
}

/* The first cut may not help because the producer bounds its gradients. */
bool ball_cut(struct ball *ball, double moved, double excess)
{
    const bool no_better = ball->cuts > 1 && ball->excess > 0 && excess > SHRINKING * ball->excess;
    ball->exonerated |= no_better || ball->cuts == MOST_CUTS;
    if (ball->exonerated || !(moved > 0))
        return false;
    ball->uncut = ball->cuts ? ball->uncut : ball->radius;
    ball->radius = (ball->cuts ? CUT * CUT : CUT) * moved;
    ball->growth = 1;
    ball->excess = excess;
    ball->cuts++;
    return true;
}

bool ball_close(struct ball *ball, double moved, double uphill)
{
    moved = ball->reach < 1 ? ball->radius : fmin(moved, ball->radius);
    const bool overshot = uphill > BALL_SLOPE_ERRORS && moved > 0;
    const bool too_long = !ball->exonerated && (overshot || ball->cuts > 0);
    if (ball->exonerated) {
        ball->radius = CUT * ball->uncut;
    } else if (overshot) {
        ball->radius = SHRINKING * moved;
        ball->growth = 1;
    } else {
        ball->radius = fmin(fmax(ball->growth * moved, SHRINKING * ball->radius), VAST_RADIUS);
        const bool risky = fabs(log(ball->radius / ball->margin)) < log(RISKY_MARGINS);
        ball->growth = fmin(RAMP * ball->growth, risky || !(uphill < -1) ? GROWTH : FAR_GROWTH);
    }
    ball->cuts = 0;
    ball->excess = 0;
    ball->exonerated = false;
    return too_long;
}

void ball_reopen(struct ball *ball, double dispersion)
{
    ball->radius = fmax(ball->radius, CUT * fmin(SHRINKING * ball->margin, dispersion));
}

void ball_transfer(struct ball *ball, struct archive *archive)
{
    double *reals[] = {&ball->radius, &ball->reach, &ball->growth, &ball->margin, &ball->uncut};
    for (size_t i = 0; i < sizeof reals / sizeof *reals; i++)
        archive_finite(archive, reals[i], 1);
    archive_f64(archive, &ball->excess, 1);
    archive_u64(archive, &ball->cuts, 1);
    archive_flag(archive, &ball->exonerated);
}
