#include "saew/auto/solve.h"

#include <string.h>

/* The chi-squared that each expert asks of a weight; they are about evenly spaced in its root. The
 * first is not infinite, since BOA's small weight on an empty expert would shrink even a sure
 * weight. But it rises with the inflation, and a start is left as it is. */
static const double THRESHOLDS[EXPERTS] = {60, 32, 18, 11, 6.5, 3.5, 1.2, 0};

/* The prior is in the units of the usual rare feature. A member in far smaller units has at most
 * this many times the prior that its own would give. */
static const double OWN_PRIORS = 20;

/* The prior has the tails of Student's t with this freedom, so it lets go of a clear weight. */
static const double PRIOR_FREEDOM = 10;

/* A member's prior over the information in its rows. One that is always there has none. Only the
 * share `evenness` of its hits tell anything: where events are rare, a feature that has met none
 * has small squares, and must pass neither for one in small units nor for a clear weight. */
static double prior_share(const struct automatic *a, size_t i, double batch)
{
    const struct active *active = &a->active;
    const struct member *member = members_of(active) + i;
    const struct coordinate *own =
        (const struct coordinate *)a->coordinates.bytes + ((const uint32_t *)active->slot.bytes)[i];
    const double squares = a->memory.rows * pow(variables_of(active)[i].deviation, 2);
    const double most =
        OWN_PRIORS * a->tail.prior_weight.value * batch / own->rows / active->evenness;
    const double left = fmax(1 - own->hits * a->tail.rule.prior_decay, 0);
    const double share =
        (1 - member->presence) * FADED_PRIOR(fmin(a->tail.rule.prior / squares, most), left);
    const double chi_squared =
        active->evenness * squares * pow(member->centre / a->dispersion.value, 2);
    return share > 0 ? share / (1 + share * chi_squared / PRIOR_FREEDOM) : 0;
}

/* Writes the model of the risk in standard errors. */
static void pose(struct automatic *a, double batch, struct stepwise *stepwise)
{
    struct active *active = &a->active;
    const double zeros[ACTIVE_MOST] = {0};
    memcpy(stepwise->matrix, active->risk.correlation.bytes,
           triangle_entries(active->size) * sizeof(double));
    risk_gradient(&active->risk, zeros, a->dispersion.value, stepwise->side);
    for (size_t i = 0; i < active->size; i++) {
        struct variable *variable = variables_of(active) + i;
        const double share = prior_share(a, i, batch);
        variable->prior = share * variable->deviation * variable->deviation;
        stepwise->side[i] *= -sqrt(a->memory.rows) / variable->deviation;
        stepwise->diagonal[i] = 1 + share;
    }
}

static void select_experts(struct automatic *a, struct stepwise *stepwise)
{
    const struct coordinate *coordinates = a->coordinates.bytes;
    const double *start = start_of(a);
    struct active *active = &a->active;
    const uint32_t *slot = active->slot.bytes;
    const double first = start ? INFINITY : THRESHOLDS[0] * a->memory.inflation;
    const double error = a->dispersion.value / sqrt(a->memory.rows);
    for (size_t k = 0; k < EXPERTS; k++) {
        /* The first expert leaves a start as it is, and the others fit it afresh. */
        for (size_t i = 0; i < active->size; i++) {
            const bool started = start && start[slot[i]] != 0;
            if (started ? k == 1 : k == 0 && coordinates[slot[i]].flags & KEPT)
                stepwise_force(stepwise, i);
        }
        stepwise_select(stepwise, k ? THRESHOLDS[k] : first, a->max_nonzero);
        for (size_t i = 0; i < active->size; i++)
            members_of(active)[i].expert[k] =
                error / variables_of(active)[i].deviation * stepwise_solution(stepwise, i);
    }
}

static void move_lead_alone(struct automatic *a)
{
    struct active *active = &a->active;
    const size_t lead = active->lead;
    double point[ACTIVE_MOST] = {0}, gradient[ACTIVE_MOST];
    for (size_t i = 0; i < active->size; i++)
        point[i] = members_of(active)[i].centre;
    risk_gradient(&active->risk, point, a->dispersion.value, gradient);
    point[lead] -=
        a->dispersion.value * gradient[lead] / pow(variables_of(active)[lead].deviation, 2);
    for (size_t i = 0; i < active->size; i++)
        for (size_t k = 0; k < EXPERTS; k++)
            members_of(active)[i].expert[k] = point[i];
}

void solve_experts(struct automatic *a, double batch, bool lead_alone)
{
    struct active *active = &a->active;
    if (active->size == 0)
        return;
    struct stepwise stepwise = {
        .kernel = a->kernel, .size = active->size, .matrix = active->risk.inverse.bytes};
    pose(a, batch, &stepwise);
    if (lead_alone)
        move_lead_alone(a);
    else
        select_experts(a, &stepwise);
    stepwise_invert(&stepwise);
    for (size_t i = 0; i < active->size; i++)
        members_of(active)[i].residual = fmin(fmax(stepwise_residual(&stepwise, i), 0), 1);
}
