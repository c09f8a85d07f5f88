/* Finds the temperature's order of magnitude, whatever the units of the problem.
 *
 * No gradient tells it until the points move far enough to feel the curvature. In a ball that is
 * too small, gradients point back to the centre no more often than away from it. In one that is
 * large enough, they mostly point back. Each short session runs a sequential test between the two,
 * and the ball grows or shrinks until the answer changes. */
#include "state.h"

/* Between the mean signed size of a round in a small ball, 0, and in a large one, about 0.8. */

/* Calling a ball too small by mistake costs one more session. The opposite mistake ends the search,
 * and so needs far more evidence. */
static const double TOO_SMALL = -0.9;
static const double LARGE_ENOUGH = 7;

static const double STRIDE = 6;

/* The search's result is right to within a small factor. */
static const double FIRST_CERTAINTY = 1;

bool search_observe(struct automatic *a, double vote)
{
    a->search.evidence += vote;
    return a->search.evidence < TOO_SMALL || a->search.evidence > LARGE_ENOUGH;
}

void search_step(struct automatic *a)
{
    struct stream *stream = &a->stream;
    const struct session *session = &a->session;
    const double direction = a->search.evidence < 0 ? 1 : -1;
    const bool bracketed = direction < 0 && a->search.direction > 0;
    if (direction < 0 && !bracketed)
        memory_erase(a);
    a->search = (struct search){.direction = direction};
    if (!bracketed) {
        stream->temperature *= direction > 0 ? STRIDE : 1 / (STRIDE * STRIDE);
        stream->temperature = fmin(fmax(stream->temperature, 1e-100), 1e100);
        return;
    }
    const double variance = session->variance;
    const double tried = stream->temperature;
    stream->temperature = variance / fmax(session->work, 1 * sqrt(variance)) * 0.5;
    stream->certainty = FIRST_CERTAINTY;
    stream->temperature = fmin(stream->temperature, 0.2 * tried);
    stream->temperature /= fmax(-log(a->session.faintest) / 2, 1);
    stream->coupling = 1;
    stream->daring = 0.25;
    stream->peak = stream->level;
    stream->curvature = stream->level / stream->temperature;
    memory_forget(a, 0.5);
}
