#include "tune/wavelet/lattice.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static double last_angle(const struct lattice *lattice)
{
    double angle = M_PI_4;
    for (size_t k = 0; k < lattice->angles; k++)
        angle -= lattice->angle[k];
    return angle;
}

/* Each stage delays the odd taps, and rotates them with the even ones. A rotation's derivative is
 * one by a right angle more, so this gives the filter's derivative in the angle of stage `turned`,
 * or the filter itself if there is no such stage. */
static void build(const struct lattice *lattice, size_t turned, double *filter)
{
    memset(filter, 0, lattice_taps(lattice) * sizeof *filter);
    filter[0] = 1;
    for (size_t stage = 0; stage <= lattice->angles; stage++) {
        const double angle =
            (stage < lattice->angles ? lattice->angle[stage] : last_angle(lattice)) +
            (stage == turned ? M_PI_2 : 0);
        const double cosine = cos(angle), sine = sin(angle);
        for (size_t k = stage + 1; k-- > 0;) {
            const double even = filter[2 * k], odd = k ? filter[2 * k - 1] : 0;
            filter[2 * k] = cosine * even - sine * odd;
            filter[2 * k + 1] = sine * even + cosine * odd;
        }
    }
}

void lattice_filter(const struct lattice *lattice, double *filter)
{
    build(lattice, MOST_TAPS, filter);
}

static double stage_slope(const struct lattice *lattice, size_t stage, const double *by_tap)
{
    double change[MOST_TAPS];
    build(lattice, stage, change);
    return cblas_ddot((int)lattice_taps(lattice), change, 1, by_tap, 1);
}

void lattice_gradient(const struct lattice *lattice, const double *by_tap, double *by_angle)
{
    const double last = stage_slope(lattice, lattice->angles, by_tap);
    for (size_t k = 0; k < lattice->angles; k++)
        by_angle[k] = stage_slope(lattice, k, by_tap) - last;
}

/* Undoes the stages from the last. The first pair of taps lies along a stage's angle and the last
 * pair across it, and the larger of them tells it best. */
struct lattice lattice_of(const double *filter, size_t taps)
{
    struct lattice lattice = {.angles = taps / 2 - 1};
    double left[MOST_TAPS];
    memcpy(left, filter, taps * sizeof *filter);
    for (size_t stage = taps / 2; stage-- > 0;) {
        const double *last = left + 2 * stage;
        const double angle = hypot(left[0], left[1]) >= hypot(last[0], last[1])
                                 ? atan2(left[1], left[0])
                                 : atan2(-last[0], last[1]);
        const double cosine = cos(angle), sine = sin(angle);
        for (size_t k = 0; k < stage; k++) {
            left[2 * k] = cosine * left[2 * k] + sine * left[2 * k + 1];
            left[2 * k + 1] = cosine * left[2 * k + 3] - sine * left[2 * k + 2];
        }
        if (stage < lattice.angles)
            lattice.angle[stage] = angle;
    }
    return lattice;
}
