#include "saew/auto/health.h"

/* "Recent" is about this many. Healthy learning is stalled for some sessions while it searches for
 * the dispersion. */
static const double RECENT_GRADIENTS = 500;
static const double RECENT_SESSIONS = 40;

/* A restart is recent for about so many gradients, and recovery takes a good part of that. */
static const double RESTART_GRADIENTS = 5000;

void health_gradient(struct health *health, bool too_old)
{
    health->too_old += (too_old - health->too_old) / RECENT_GRADIENTS;
    health->restarted *= 1 - 1 / RESTART_GRADIENTS;
}

void health_session(struct health *health, bool restarted, bool stalled)
{
    health->restarted += restarted;
    health->stalled += (stalled - health->stalled) / RECENT_SESSIONS;
}

const char *health_warning(const struct health *health)
{
    if (health->too_old > 0.5)
        return "most gradients are too old to teach much: producers should ask for the point "
               "more often, or keep fewer gradients in flight";
    if (health->stalled > 0.5)
        return "no progress: the gradients keep pointing one way, wherever the point is. Check "
               "their sign, that they are taken at the point, and that the loss has a minimum";
    if (health->restarted > 3)
        return "the learner keeps restarting, since new rows contradict the earlier ones. If the "
               "rows are sorted, shuffle them";
    return NULL;
}

void health_transfer(struct health *health, struct archive *archive)
{
    archive_finite(archive, &health->too_old, 1);
    archive_finite(archive, &health->restarted, 1);
    archive_finite(archive, &health->stalled, 1);
}
