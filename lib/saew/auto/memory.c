#include "saew/auto/memory.h"

#include <math.h>

/* Gradients that shrink are more precise, so the past is weighed by inverse variance. A session's
 * level is noisy, and is first multiplied by this. */
static const double LEVEL_MARGIN = 2;

/* Those weights grow no faster than this power of t, since a quiet spell may only be luck. A level
 * below the second is none: the units have changed. */
static const double FASTEST_POWER = 6;
static const double COLLAPSED_LEVEL = 1e-6;

/* Times the inflation. Independent rows pass it once in 20 million tests of a member. */
static const double DRIFT_CHI_SQUARED = 30;

/* The factor within one session that makes a surge or a slump, if the rows are independent. */
static const double UPHEAVAL = 10;

/* After a change, this share of the session is remembered: most of it came before the change. */
static const double KEPT_AFTER_CHANGE = 0.25;

/* Each change raises the inflation by this, so that a stream in bursts is not restarted for ever.
 */
static const double WARINESS = 1.5;

/* A session moves the inflation this share of the way to its own, in logarithms. To lower it, it
 * needs so many gradients for each unit: fewer could not have shown it. */
static const double INFLATION_RATE = 0.2;
static const double INFLATION_GRADIENTS = 8;

void memory_init(struct memory *memory)
{
    *memory = (struct memory){.inflation = 1};
}

void memory_add(struct memory *memory, double count, double weight, bool hit)
{
    memory->age += count;
    memory->rows += count * weight;
    memory->hit_rows += hit ? count * weight : 0;
}

enum change memory_detect(const struct memory *memory, const struct session_summary *session)
{
    if (memory->age <= 2 * session->rows)
        return NO_CHANGE;
    if (session->sustained && session->dispersion * pow(UPHEAVAL, memory->inflation) < 1)
        return SLUMP;
    if (session->sustained && session->growth > UPHEAVAL * memory->inflation)
        return SURGE;
    return session->largest_chi_squared > DRIFT_CHI_SQUARED * memory->inflation ? DRIFT : NO_CHANGE;
}

double memory_older_share(const struct memory *memory, const struct session_summary *session)
{
    return fmax(1 - session->rows / memory->age, 0.5);
}

/* A run of views with no click is one-sided. It looks like noiseless data, and to forget the past
 * for it would drive the intercept away. */
static double precision_discount(const struct session_summary *session, double older)
{
    if (session->one_sided)
        return 1;
    if (session->level < COLLAPSED_LEVEL)
        return session->level;
    return fmax(fmin(LEVEL_MARGIN * session->level, 1), pow(older, FASTEST_POWER));
}

/* A short one-sided session may only be far from the optimum. */
static bool shows_inflation(const struct memory *memory, const struct session_summary *session)
{
    if (session->mean_chi_squared > memory->inflation)
        return !session->one_sided || session->fresh_gradients >= INFLATION_GRADIENTS;
    return session->fresh_gradients > INFLATION_GRADIENTS * memory->inflation;
}

double memory_discount(struct memory *memory, const struct session_summary *session)
{
    const double older = memory_older_share(memory, session);
    const double rise = fmax(session->mean_chi_squared, 0.5) / memory->inflation;
    double discount = pow(older, RECENCY) * precision_discount(session, older);
    if (memory_detect(memory, session) != NO_CHANGE) {
        memory->age = KEPT_AFTER_CHANGE * session->rows;
        discount = fmin(discount, memory->age / memory->rows);
        memory->inflation *= WARINESS;
        memory->restarts++;
    } else if (shows_inflation(memory, session)) {
        memory->inflation = fmax(memory->inflation * pow(rise, INFLATION_RATE), 1);
    }
    memory->rows *= discount;
    memory->hit_rows *= discount;
    return discount;
}

void memory_transfer(struct memory *memory, struct archive *archive)
{
    archive_finite(archive, &memory->rows, 1);
    archive_finite(archive, &memory->hit_rows, 1);
    archive_finite(archive, &memory->age, 1);
    archive_finite(archive, &memory->inflation, 1);
    archive_u64(archive, &memory->restarts, 1);
}
