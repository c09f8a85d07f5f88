#include "saew/auto/response.h"

#include <math.h>
#include <stdlib.h>

/* The prior's standard deviations for log phi, below and above the learner's. A learner with too
 * small a phi is only slow, so that is the usual fault. */
static const double SPREAD_BELOW = 0.6;
static const double SPREAD_ABOVE = 1.2;

/* The risk is quadratic only near its optimum. A session at such a chi-squared a row from the
 * estimate has a quarter of its weight: in a first fit of phi, in a second, and in that of s. */
static const double FAR = 1;
static const double NEAR = 0.1;
static const double NEAREST = 0.05;

/* The points have fitted the noise in the gradients, which adds to the regret. For each weight, a
 * learner with the right phi adds about the first times phi. A slower one adds that times the
 * second times its own. Both are from simulations. */
static const double OVERFIT = 0.6;
static const double SLOW_OVERFIT = 2.5;

/* The learner's inflation counts as so many residuals. */
static const double PRIOR_RESIDUALS = 10;

enum {
    ROUNDS = 3, /* the weights, the inflation and phi depend on each other */
    GRID = 80,  /* values of log phi on each side of the learner's */
};
static const double GRID_STEP = 0.06;

/* A session, by member. */
struct observation {
    double rows, weight;
    double later;    /* the share of the age that came after it */
    double nearness; /* from 0 to 1 */
    double regret;   /* g . (x - w) */
    double distance; /* (x - w)' C (x - w) */
    bool seen[ACTIVE_MOST];
    double gradient[ACTIVE_MOST];
    double offset[ACTIVE_MOST]; /* x - w */
    double pull[ACTIVE_MOST];   /* C (x - w) */
};

struct regression {
    const struct automatic *a;
    struct information *members;
    size_t count;
    struct observation *observation;
    size_t intercept_seat;
    double dispersion; /* its posterior's geometric mean */
};

static void observe(const struct regression *regression, size_t first, size_t size,
                    struct observation *own)
{
    const struct automatic *a = regression->a;
    const struct information *members = regression->members;
    const uint32_t *slot = (const uint32_t *)a->path.slot.bytes + first;
    const struct visit *visit = (const struct visit *)a->path.visits.bytes + first;
    double *offset = own->offset;
    for (size_t v = 0; v < size; v++) {
        const size_t seat = ((const struct coordinate *)a->coordinates.bytes)[slot[v]].seat;
        if (!seat)
            continue;
        const size_t i = seat - 1;
        own->seen[i] = true;
        own->gradient[i] = visit[v].gradient;
        offset[i] = visit[v].point - members->weight[i];
        if (offset[i] != 0)
            a->kernel->add(own->pull, offset[i], members->matrix + i * members->size,
                           members->size);
    }
    for (size_t i = 0; i < members->size; i++) {
        own->regret += own->gradient[i] * offset[i];
        own->distance += own->pull[i] * offset[i];
    }
}

static void weigh_by_nearness(struct regression *regression, double reach)
{
    const double limit = reach * regression->dispersion * regression->dispersion;
    for (size_t k = 0; k < regression->count; k++) {
        struct observation *own = regression->observation + k;
        own->nearness = pow(1 + fmax(own->distance, 0) / limit, -2);
    }
}

static double residual(const struct regression *regression, const struct observation *own, size_t i)
{
    return own->gradient[i] - own->rows * own->pull[i] / regression->dispersion;
}

/* The rows that the path lacks are taken to agree with the estimate. */
static void fit_slope(const struct regression *regression, struct response *response)
{
    const struct automatic *a = regression->a;
    double lacking = a->memory.rows - a->session.rows, rows = 0, squares = 0;
    for (size_t i = 0; i < regression->members->size; i++)
        response->slope[i] = 0;
    for (size_t k = 0; k < regression->count; k++) {
        const struct observation *own = regression->observation + k;
        const double weight = own->weight * own->nearness;
        lacking -= own->weight * own->rows;
        rows += weight * own->rows;
        squares += weight * weight * own->rows;
        for (size_t i = 0; i < regression->members->size; i++)
            response->slope[i] += own->seen[i] ? weight * residual(regression, own, i) : 0;
    }
    rows += fmax(lacking, 0);
    squares += fmax(lacking, 0);
    response->rows = squares > 0 ? rows * rows / squares : 0;
    for (size_t i = 0; rows > 0 && i < regression->members->size; i++)
        response->slope[i] /= rows;
}

static void fill_batches(const struct regression *regression, const struct response *response)
{
    struct information *members = regression->members;
    double squares = 0;
    for (size_t k = 0; k < regression->count; k++) {
        const struct observation *own = regression->observation + k;
        squares += pow(own->weight * own->nearness, 2) * own->rows;
    }
    for (size_t k = 0; squares > 0 && k < regression->count; k++) {
        const struct observation *own = regression->observation + k;
        const double weight = own->weight * own->nearness / sqrt(squares * response->rows);
        for (size_t i = 0; i < members->size; i++)
            if (own->seen[i])
                members->batch[i][k * INFORMATION_BATCHES / regression->count] +=
                    weight * (residual(regression, own, i) - own->rows * response->slope[i]);
    }
}

/* A fit on the first share t of the rows differs from that on all by the latter's standard error,
 * times the root of (1 - t) / t. This is the idea of random scaling (Lee, Liao, Seo and Shin). */
static double wander(const struct regression *regression, size_t i)
{
    double earlier = regression->a->memory.rows - regression->a->session.rows;
    double squares = 0, expected = 0;
    for (size_t k = regression->count; k-- > 0;) {
        const struct observation *own = regression->observation + k;
        earlier -= own->weight * own->rows;
        const double rows = own->seen[i] * own->weight * own->rows;
        const double share = fmax(earlier, 0) / regression->a->memory.rows;
        squares += rows * pow(share * own->offset[i], 2);
        expected += rows * share * (1 - share);
    }
    return expected > 0 ? sqrt(squares / expected) : 0;
}

static size_t dissent(const struct regression *regression, size_t i)
{
    size_t above = 0, below = 0;
    for (size_t k = 0; k < regression->count; k++) {
        above += regression->observation[k].gradient[i] > 0;
        below += regression->observation[k].gradient[i] < 0;
    }
    return above < below ? above : below;
}

static void fit_inflation(const struct regression *regression, struct response *response)
{
    const struct information *members = regression->members;
    double squares = PRIOR_RESIDUALS * regression->a->memory.inflation, count = PRIOR_RESIDUALS;
    for (size_t k = 0; k < regression->count; k++) {
        const struct observation *own = regression->observation + k;
        const double weight = own->weight * own->nearness * (1 - own->later);
        for (size_t i = 0; i < members->size; i++) {
            if (!own->seen[i] || members->role[i] == ROLE_RIVAL ||
                !(member_variance(regression->a, i) > 0))
                continue;
            const double miss = residual(regression, own, i) - own->rows * response->slope[i];
            squares += weight * miss * miss / (own->rows * member_variance(regression->a, i));
            count += weight;
        }
    }
    response->inflation = squares / count;
}

/* A slow drift hardly shows in one session's residual, but it shows as a trend in them. Returns the
 * weights' mean chi-squared for one, less what chance may add. */
static double trend(const struct regression *regression, const struct response *response)
{
    const struct information *members = regression->members;
    double chi_squares = 0, count = 0;
    for (size_t i = 0; i < members->size; i++) {
        if (members->role[i] == ROLE_RIVAL)
            continue;
        double rows = 0, times = 0, time_squares = 0, misses = 0, products = 0;
        for (size_t k = 0; k < regression->count; k++) {
            const struct observation *own = regression->observation + k;
            const double weight = own->seen[i] * own->weight * own->nearness;
            rows += weight * own->rows;
            times += weight * own->rows * own->later;
            time_squares += weight * own->rows * own->later * own->later;
            misses += weight * residual(regression, own, i);
            products += weight * residual(regression, own, i) * own->later;
        }
        const double variance =
            member_variance(regression->a, i) * (time_squares - times * times / rows);
        if (variance > 0) {
            chi_squares += pow(products - misses * times / rows, 2) / variance;
            count++;
        }
    }
    return count > 0 ? chi_squares / count - 2 * response->inflation * sqrt(2 / count) : 0;
}

/* A weight that the learner has shrunk has fitted only a part of its noise. */
static double fitted_weights(const struct automatic *a)
{
    const struct member *member = a->active.members.bytes;
    double count = 0;
    for (size_t i = 0; i < a->active.size; i++)
        for (size_t k = 0; k < EXPERTS; k++)
            count += member[i].expert[k] != 0 ? a->active.experts.weight[k] : 0;
    return count;
}

/* The sums over the sessions, about their mean point. The first is about the second over phi, and
 * its variance is about the second. */
struct moments {
    double regret, distance;
};

static struct moments centred_moments(const struct regression *regression)
{
    const struct automatic *a = regression->a;
    const size_t size = regression->members->size;
    const double overfit = OVERFIT * fitted_weights(a) / ((1 + RECENCY) * a->memory.rows);
    double offset[ACTIVE_MOST] = {0}, gradient[ACTIVE_MOST] = {0}, pull[ACTIVE_MOST] = {0};
    struct moments sums = {0};
    double rows = 0;
    for (size_t k = 0; k < regression->count; k++) {
        const struct observation *own = regression->observation + k;
        const double counted = own->nearness * own->rows;
        const double step = fmin(SLOW_OVERFIT * a->path.leg[k].dispersion, regression->dispersion);
        sums.regret += own->nearness * own->regret - counted * overfit * step;
        sums.distance += counted * own->distance;
        rows += counted;
        a->kernel->add(gradient, own->nearness, own->gradient, size);
        a->kernel->add(offset, counted, own->offset, size);
        a->kernel->add(pull, counted, own->pull, size);
    }
    for (size_t i = 0; rows > 0 && i < size; i++) {
        sums.regret -= gradient[i] * offset[i] / rows;
        sums.distance -= pull[i] * offset[i] / rows;
    }
    return sums;
}

static void fit_dispersion(struct regression *regression, struct response *response)
{
    const double learned = regression->a->dispersion.value;
    const struct moments sums = centred_moments(regression);
    double log_density[2 * GRID + 1], largest = -INFINITY;
    for (int k = -GRID; k <= GRID; k++) {
        const double inverse = exp(-GRID_STEP * k) / learned;
        const double spreads = GRID_STEP * k / (k < 0 ? SPREAD_BELOW : SPREAD_ABOVE);
        log_density[k + GRID] =
            (sums.regret - sums.distance * inverse / 2) * inverse / response->inflation -
            spreads * spreads / 2;
        largest = fmax(largest, log_density[k + GRID]);
    }
    double mass = 0, logs = 0, ratios = 0;
    for (int k = -GRID; k <= GRID; k++) {
        const double density = exp(log_density[k + GRID] - largest);
        mass += density;
        logs += density * GRID_STEP * k;
        ratios += density * exp(GRID_STEP * k);
    }
    regression->dispersion = learned * exp(logs / mass);
    response->dispersion = learned * ratios / mass;
}

/* Rows have told the curvature in the intercept, if their loss has one. */
static bool divide_by_curvature(struct regression *regression, struct response *response)
{
    if (!regression->intercept_seat)
        return false;
    const size_t intercept = regression->intercept_seat - 1;
    double curvature = 0, rows = 0;
    for (size_t k = 0; k < regression->count; k++) {
        const struct observation *own = regression->observation + k;
        curvature += own->weight * own->nearness * regression->a->path.leg[k].curvature;
        rows += own->weight * own->nearness * own->rows;
    }
    const double variance =
        regression->members->matrix[intercept * (regression->members->size + 1)];
    if (!(curvature > 0 && variance > 0))
        return false;
    response->dispersion = regression->dispersion = variance * rows / curvature;
    return true;
}

static void fit_within(struct regression *regression, double reach, struct response *response)
{
    for (int round = 0; round < ROUNDS; round++) {
        weigh_by_nearness(regression, reach);
        response->inferred = !divide_by_curvature(regression, response);
        if (response->inferred)
            fit_dispersion(regression, response);
        fit_slope(regression, response);
        fit_inflation(regression, response);
    }
}

/* The curvature may change on the way to the estimate, so phi is extrapolated from two fits. The
 * search starts high, since too small a phi would make every session seem far. */
static void fit(struct regression *regression, struct response *response)
{
    regression->dispersion = regression->a->dispersion.value * exp(2 * SPREAD_ABOVE);
    response->inflation = regression->a->memory.inflation;
    fit_within(regression, FAR, response);
    const double far = regression->dispersion;
    fit_within(regression, NEAR, response);
    const double further = sqrt(regression->dispersion / far);
    regression->dispersion *= further;
    response->dispersion *= further;
    weigh_by_nearness(regression, NEAREST);
    fit_slope(regression, response);
    fill_batches(regression, response);
    for (size_t i = 0; i < regression->members->size; i++) {
        response->wander[i] = wander(regression, i);
        response->dissent[i] = dissent(regression, i);
    }
    weigh_by_nearness(regression, FAR);
    response->inflation = fmax(response->inflation, trend(regression, response));
}

bool response_fit(const struct automatic *a, struct information *members, size_t intercept_seat,
                  struct response *response)
{
    const struct path *path = &a->path;
    struct regression regression = {.a = a,
                                    .members = members,
                                    .count = path->legs,
                                    .observation =
                                        calloc(path->legs + 1, sizeof(struct observation)),
                                    .intercept_seat = intercept_seat};
    if (!regression.observation)
        return false;
    double later = a->session.rows;
    for (size_t k = path->legs, first = path->closed; k-- > 0;) {
        struct observation *own = regression.observation + k;
        own->rows = path->leg[k].rows;
        own->weight = path->leg[k].weight;
        own->later = fmin(later / ((1 + RECENCY) * a->memory.rows), 1);
        later += own->rows;
        first -= path->leg[k].size;
        observe(&regression, first, path->leg[k].size, own);
    }
    fit(&regression, response);
    free(regression.observation);
    return true;
}
