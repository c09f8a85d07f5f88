#include "saew/auto/active.h"

#include <math.h>
#include <string.h>

#include "saew/auto/covariance.h"

/* The chi-squared that each expert asks of a weight. The first keeps only what is kept, and the
 * last everything; the others are about evenly spaced in its root. */
static const double THRESHOLDS[EXPERTS] = {INFINITY, 32, 18, 11, 6.5, 3.5, 1.2, 0};

/* The favourite's threshold lets in one feature of 45,000 that do not matter. */
static const struct experts_prior FROM_ZERO = {
    .count = EXPERTS, .favourite = 2, .fall = 1, .least_first = 0.02};

/* A start gives way to the rows when they put it this many standard errors off. */
static const double OVERRULING_ERRORS = 4;

void active_init(struct active *active, bool started)
{
    experts_init(&active->experts, started ? &FROM_START : &FROM_ZERO);
    ball_init(&active->ball);
}

bool active_reserve(struct active *active, size_t slots)
{
    const size_t most = slots < ACTIVE_MOST ? slots : ACTIVE_MOST;
    return block_reserve(&active->slot, most, sizeof(uint32_t)) &&
           block_reserve(&active->members, most, sizeof(struct member)) &&
           block_reserve(&active->seats, most + 1, sizeof(struct seat)) &&
           block_reserve(&active->matrix, triangle_entries(most), sizeof(double));
}

void active_free(struct active *active)
{
    block_free(&active->slot);
    block_free(&active->members);
    block_free(&active->seats);
    block_free(&active->matrix);
}

size_t active_memory(const struct active *active)
{
    return active->size * (sizeof(uint32_t) + sizeof(struct member) + sizeof(struct seat)) +
           triangle_entries(active->size) * sizeof(double);
}

static struct member *members_of(const struct active *active)
{
    return active->members.bytes;
}

static struct seat *seats_of(const struct active *active)
{
    return (struct seat *)active->seats.bytes + 1;
}

/* The Newton steps are this many times as long as when they were solved for. */
static double stretch_at(const struct active *active, double dispersion)
{
    return active->solved_dispersion > 0 ? dispersion / active->solved_dispersion : 1;
}

static double target_of(const struct active *active, const struct member *member, double stretch)
{
    return experts_mix(&active->experts, member->expert) +
           (stretch - 1) * experts_mix(&active->experts, member->step);
}

double active_judge(struct active *active, double dispersion, double rate, bool outliers)
{
    const double stretch = stretch_at(active, dispersion);
    double slope[EXPERTS] = {0};
    double step_slope[EXPERTS] = {0};
    double change = 0;
    for (size_t i = 0; i < active->size; i++) {
        struct member *member = members_of(active) + i;
        struct seat *seat = seats_of(active) + i;
        for (size_t k = 0; k < EXPERTS; k++) {
            slope[k] += seat->sum * (member->expert[k] - member->centre);
            step_slope[k] += seat->sum * member->step[k];
        }
        seat->last = seat->point;
        change += seat->sum * (seat->point - member->accepted);
        member->sum += seat->sum;
        seat->sum = 0;
    }

    /* By convexity, the point is at most `change` worse than the accepted one. One nat is chance.
     */
    for (size_t i = 0; change < dispersion && i < active->size; i++)
        members_of(active)[i].accepted = seats_of(active)[i].point;
    for (size_t k = 0; k < EXPERTS; k++)
        slope[k] += (stretch - 1) * step_slope[k];
    const double newton =
        ball_share(&active->ball) * stretch * experts_mix(&active->experts, step_slope);
    ball_update(&active->ball, experts_mix(&active->experts, slope), rate, outliers);
    experts_update(&active->experts, slope, rate);
    return newton;
}

double active_expected_slope(const struct active *active, const struct coordinate *coordinates,
                             double dispersion)
{
    const uint32_t *slot = active->slot.bytes;
    double slope = 0;
    for (size_t i = 0; i < active->size; i++)
        slope += coordinates[slot[i]].gradient *
                 experts_mix(&active->experts, members_of(active)[i].step);
    return ball_share(&active->ball) * stretch_at(active, dispersion) * slope;
}

bool active_is_idle(const struct active *active)
{
    return active->experts.weight[0] > 0.5;
}

size_t active_correlated(const struct active *active)
{
    size_t count = 0;
    for (size_t i = 0; i < active->size; i++)
        count += members_of(active)[i].residual < 0.5;
    return count;
}

void active_play(struct active *active, double dispersion)
{
    const double stretch = stretch_at(active, dispersion);
    const double share = ball_share(&active->ball);
    for (size_t i = 0; i < active->size; i++) {
        const struct member *member = members_of(active) + i;
        seats_of(active)[i].point =
            (1 - share) * member->centre + share * target_of(active, member, stretch);
    }
}

/* Members count by their rows: the rare ones say little. A chi-squared is over the larger of the
 * squares seen and expected, so neither one large gradient nor a run of small ones raises it. */
void active_summarise(const struct active *active, const struct coordinate *coordinates,
                      const struct memory *memory, double dispersion,
                      struct session_summary *summary)
{
    const uint32_t *slot = active->slot.bytes;
    double weight = 0;
    double chi_squares = 0;
    double most_rows = 0;
    double levels = 0;
    double log_growth = 0;
    summary->largest_chi_squared = 0;
    for (size_t i = 0; i < active->size; i++) {
        const struct member *member = members_of(active) + i;
        const struct coordinate *own = coordinates + slot[i];
        if (!(own->squares > 0 && member->variance > 0))
            continue;
        const double squares =
            fmax(seats_of(active)[i].squares, member->variance * summary->fresh_rows);
        const double chi_squared = member->sum * member->sum / squares;
        summary->largest_chi_squared = fmax(summary->largest_chi_squared, chi_squared);
        if (own->rows > most_rows && seats_of(active)[i].squares > 0) {
            most_rows = own->rows;
            summary->one_sided = 2 * member->sum * member->sum >
                                 seats_of(active)[i].squares * summary->fresh_gradients;
        }
        chi_squares += own->rows * chi_squared;
        levels += own->rows * seats_of(active)[i].squares / summary->fresh_rows / member->variance;
        log_growth += own->rows * log(own->squares / memory->rows / member->variance);
        weight += own->rows;
    }

    /* While nothing is fitted, large sums are no sign that the rows are correlated. */
    summary->mean_chi_squared = weight > 0 && !active_is_idle(active) ? chi_squares / weight : 1;
    summary->level = weight > 0 && levels > 0 ? levels / weight : 1;
    summary->dispersion = stretch_at(active, dispersion);
    summary->growth = weight > 0 ? exp(log_growth / weight) : 1;
}

/* The l1 distance in standard errors from the centre to the point, or to the target. Towards the
 * start it is 0, so that nothing holds back a retreat. */
static double distance(const struct active *active, const struct active_problem *problem,
                       bool to_target)
{
    const uint32_t *slot = active->slot.bytes;
    double sum = 0;
    for (size_t i = 0; i < active->size; i++) {
        const struct member *member = members_of(active) + i;
        const double end = to_target ? target_of(active, member, 1) : seats_of(active)[i].point;
        const double nearest = fmax(fmin(end, fmax(member->centre, 0)), fmin(member->centre, 0));
        sum += fabs(end - (to_target ? nearest : member->centre)) *
               sqrt(problem->coordinates[slot[i]].squares);
    }
    return sum * problem->rule->inverse_dispersion;
}

static void reseat(struct active *active, const struct active_problem *problem, struct sparse point)
{
    struct coordinate *coordinates = problem->coordinates;
    uint32_t *slot = active->slot.bytes;
    double residual[ACTIVE_MOST];
    struct seat seats[ACTIVE_MOST];
    for (size_t i = 0; i < point.size; i++) {
        const size_t seat = coordinates[point.slot[i]].seat;
        residual[i] = seat ? members_of(active)[seat - 1].residual : 1;
        seats[i] = seat ? seats_of(active)[seat - 1] : (struct seat){.last = point.value[i]};
    }
    for (size_t i = 0; i < point.size; i++) {
        members_of(active)[i] = (struct member){
            .centre = point.value[i],
            .accepted = point.value[i],
            .variance = coordinates[point.slot[i]].squares / problem->memory->rows,
            .residual = residual[i],
        };
        seats_of(active)[i] = (struct seat){.last = seats[i].last, .mean = seats[i].mean};
    }
    for (size_t i = 0; i < active->size; i++)
        coordinates[slot[i]].seat = 0;
    active->size = point.size;
    for (size_t i = 0; i < point.size; i++)
        coordinates[slot[i] = point.slot[i]].seat = (uint16_t)(i + 1);
}

/* Writes the model of the risk in standard errors: the covariance with the prior, then the sides
 * for the minimum and for the Newton step alone. */
static void pose(const struct active *active, const struct active_problem *problem,
                 const double *error, double *diagonal, struct stepwise *stepwise)
{
    const uint32_t *slot = active->slot.bytes;
    const struct point_rule *rule = problem->rule;
    const size_t size = active->size;
    double *matrix = active->matrix.bytes;
    double unit[ACTIVE_MOST];
    double residual[ACTIVE_MOST];
    double mean[ACTIVE_MOST];
    for (size_t i = 0; i < size; i++) {
        unit[i] = sqrt(problem->level / members_of(active)[i].variance);
        residual[i] = members_of(active)[i].residual;
        mean[i] = problem->coordinates[slot[i]].mean / error[i];
    }
    covariance_estimate(&(struct covariance_job){problem->kernel, problem->sample,
                                                 problem->coordinates, size, slot, unit, residual,
                                                 problem->memory->inflation},
                        matrix);

    double *side = stepwise->side[0];
    for (size_t i = 0; i < size; i++) {
        const struct coordinate *own = problem->coordinates + slot[i];
        const double *row = matrix + triangle_row(i);
        double pulled = stepwise->side[1][i] = -own->gradient / sqrt(own->squares);
#pragma omp simd reduction(+ : pulled)
        for (size_t j = 0; j <= i; j++)
            pulled += row[j] * mean[j];
        side[i] = pulled;
        problem->kernel->add(side, mean[i], row, i);

        /* The prior is in the units of rare features, so one that is always there has none. */
        const double absence = 1 - own->rows / problem->memory->hit_rows;
        const double left = fmax(1 - own->hits * rule->prior_decay, 0);
        diagonal[i] = row[i];
        stepwise->diagonal[i] = row[i] + fmax(absence, 0) * FADED_PRIOR(rule, left) / own->squares;
    }
}

static void solve(struct active *active, const struct active_problem *problem)
{
    const uint32_t *slot = active->slot.bytes;
    struct stepwise stepwise = {
        .kernel = problem->kernel, .size = active->size, .matrix = active->matrix.bytes};
    double error[ACTIVE_MOST];
    double diagonal[ACTIVE_MOST];
    for (size_t i = 0; i < active->size; i++)
        error[i] = problem->rule->dispersion / sqrt(problem->coordinates[slot[i]].squares);
    pose(active, problem, error, diagonal, &stepwise);
    for (size_t k = 0; k < EXPERTS; k++) {
        /* The first expert leaves a start as it is, and the others fit it afresh. */
        for (size_t i = 0; i < active->size; i++) {
            const bool started = problem->start && problem->start[slot[i]] != 0;
            if (started ? k == 1 : k == 0 && problem->coordinates[slot[i]].flags & KEPT)
                stepwise_force(&stepwise, i);
        }
        stepwise_select(&stepwise, THRESHOLDS[k], problem->max_nonzero);
        for (size_t i = 0; i < active->size; i++) {
            members_of(active)[i].expert[k] = error[i] * stepwise_solution(&stepwise, 0, i);
            members_of(active)[i].step[k] = error[i] * stepwise_solution(&stepwise, 1, i);
        }
    }
    for (size_t i = 0; i < active->size; i++)
        members_of(active)[i].residual =
            fmin(fmax(stepwise_residual(&stepwise, i) / diagonal[i], 0), 1);
    active->solved_dispersion = problem->rule->dispersion;
}

void active_open(struct active *active, const struct active_problem *problem, struct sparse point)
{
    const double moved = distance(active, problem, false);
    reseat(active, problem, point);
    solve(active, problem);
    size_t support = 0;
    for (size_t i = 0; i < active->size; i++)
        support += target_of(active, members_of(active) + i, 1) != 0;
    ball_open(&active->ball, moved, distance(active, problem, true), support);
    active_play(active, problem->rule->dispersion);
}

void active_close(struct active *active, struct coordinate *coordinates, double discount,
                  bool afresh)
{
    const uint32_t *slot = active->slot.bytes;
    for (size_t i = 0; i < active->size; i++) {
        struct coordinate *own = coordinates + slot[i];
        seats_of(active)[i].point = members_of(active)[i].accepted;
        own->mean = afresh ? members_of(active)[i].accepted : own->mean;
        own->gradient *= afresh ? 0 : discount;
        own->squares *= discount;
        own->rows *= discount;
    }
}

void active_overrule(struct active *active, struct coordinate *coordinates, double *start,
                     double dispersion)
{
    const uint32_t *slot = active->slot.bytes;
    for (size_t i = 0; i < active->size; i++) {
        struct member *member = members_of(active) + i;
        struct seat *seat = seats_of(active) + i;
        struct coordinate *own = coordinates + slot[i];
        const double root = sqrt(own->squares * member->residual);
        if (fabs(seat->point) * root > OVERRULING_ERRORS * dispersion) {
            seat->point += start[slot[i]];
            seat->last += start[slot[i]];
            member->centre += start[slot[i]];
            own->mean += start[slot[i]];
            start[slot[i]] = 0;
        }
    }
}

void active_clear(struct active *active, size_t seat)
{
    members_of(active)[seat - 1] = (struct member){.residual = 1};
    seats_of(active)[seat - 1] = (struct seat){0};
}

void active_transfer(struct active *active, size_t slots, struct archive *archive)
{
    archive_size(archive, &active->size, slots < ACTIVE_MOST ? slots : ACTIVE_MOST,
                 "the size of the active set");
    archive_slots(archive, active->slot.bytes, active->size, slots);
    archive_f64(archive, active->members.bytes,
                active->size * sizeof(struct member) / sizeof(double));
    archive_f64(archive, &seats_of(active)->point,
                active->size * sizeof(struct seat) / sizeof(double));
    experts_transfer(&active->experts, archive);
    ball_transfer(&active->ball, archive);
    archive_finite(archive, &active->solved_dispersion, 1);
}
