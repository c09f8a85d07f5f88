#include "saew/auto/active.h"

#include <string.h>

/* The favourite's threshold lets in one feature of 45,000 that do not matter. */
static const struct experts_prior FROM_ZERO = {
    .count = EXPERTS, .favourite = 2, .fall = 1, .least_first = 0.02};

/* A start gives way to the rows when they put it this many standard errors off. */
static const double OVERRULING_ERRORS = 4;

/* A mean is clear if its member is in this share of the gradients, as far as its squares pass so
 * many times its scatter. The few values of a rare member often agree by chance. */
static const double CLEAR_PRESENCE = 0.95;
static const double CLEAR_SCATTERS = 3;

/* A unit has jumped if a value is this many times the others, each over its deviation. The ordinary
 * steps follow a smaller change. */
static const double JUMP = 100;

double clear_mean_squares(const struct member *member)
{
    const double excess = member->fresh.squares - CLEAR_SCATTERS * member->fresh.scatter;
    return member->presence > CLEAR_PRESENCE ? fmax(excess, 0) : 0;
}

void active_init(struct active *active, bool started)
{
    experts_init(&active->experts, started ? &FROM_START : &FROM_ZERO);
    trail_init(&active->trail, 0);
    active->evenness = 1;
}

bool active_reserve(struct active *active, size_t slots)
{
    const size_t most = slots < ACTIVE_MOST ? slots : ACTIVE_MOST;
    return block_reserve(&active->slot, most, sizeof(uint32_t)) &&
           block_reserve(&active->members, most, sizeof(struct member)) &&
           block_reserve(&active->seats, most + 1, sizeof(struct seat)) &&
           risk_reserve(&active->risk, most) && trail_reserve(&active->trail, most + 1);
}

void active_free(struct active *active)
{
    block_free(&active->slot);
    block_free(&active->members);
    block_free(&active->seats);
    block_free(&active->trail.points);
    risk_free(&active->risk);
}

size_t active_memory(const struct active *active)
{
    return active->size * (sizeof(uint32_t) + sizeof(struct member) + sizeof(struct seat) +
                           TRAIL_EPOCHS * sizeof(double)) +
           risk_memory(&active->risk);
}

void active_play(struct active *active, struct ball *ball, uint64_t step)
{
    const struct member *member = members_of(active);
    double target[ACTIVE_MOST], way[ACTIVE_MOST];
    for (size_t i = 0; i < active->size; i++) {
        target[i] = experts_mix(&active->experts, member[i].expert);
        way[i] = target[i] - member[i].centre;
    }
    ball_aim(ball, active->size ? risk_length(&active->risk, way) : 0);
    for (size_t i = 0; i < active->size; i++) {
        const double part = ball->reach > 0 ? ball->reach * way[i] : 0;
        seats_of(active)[i] =
            (struct seat){.point = ball->reach < 1 ? member[i].centre + part : target[i]};
    }
    trail_push(&active->trail, step, active->seats.bytes, active->size + 1);
}

double active_move(const struct active *active, double *slope)
{
    double move[ACTIVE_MOST];
    *slope = 0;
    for (size_t i = 0; i < active->size; i++) {
        move[i] = seats_of(active)[i].point - members_of(active)[i].centre;
        *slope += seats_of(active)[i].sum * move[i];
    }
    return active->size ? risk_length(&active->risk, move) : 0;
}

void active_mark_half(struct active *active, double rows)
{
    for (size_t i = 0; i < active->size; i++)
        members_of(active)[i].fresh.early =
            members_of(active)[i].fresh.sum + seats_of(active)[i].sum;
    active->fresh.early_rows = active->fresh.rows + rows;
}

void active_judge(struct active *active, double rows, double gradients, double dispersion,
                  double rate)
{
    double slope[EXPERTS] = {0}, alternating[ACTIVE_MOST];
    double change = 0, along_move = 0, along_step = 0;
    for (size_t i = 0; i < active->size; i++) {
        struct member *member = members_of(active) + i;
        const struct seat *seat = seats_of(active) + i;
        for (size_t k = 0; k < EXPERTS; k++)
            slope[k] += seat->sum * (member->expert[k] - member->centre);
        change += seat->sum * (seat->point - member->accepted);
        member->fresh.sum += seat->sum;
        member->fresh.squares += seat->squares;
        member->fresh.scatter +=
            (gradients * seat->squares - seat->sum * seat->sum) / (gradients - 1);
        alternating[i] = seat->alternating - fmod(gradients, 2) / gradients * seat->sum;
        along_move += alternating[i] * (seat->point - member->centre);
        along_step += alternating[i] * (seat->point - variables_of(active)[i].mean);
        member->fresh.moves += rows * (seat->point - member->centre);
    }
    active->fresh.rows += rows;
    active->fresh.gradients += gradients;
    active->fresh.along_move += along_move * along_move;
    active->fresh.along_step += along_step * along_step;
    if (dispersion > 0 && active->size > 0)
        active->fresh.alternating += risk_chi_squared(&active->risk, alternating);

    /* By convexity, the point is at most `change` worse than the accepted one. One nat is chance.
     */
    if (change < fmax(dispersion, active->tolerance)) {
        for (size_t i = 0; i < active->size; i++)
            members_of(active)[i].accepted = seats_of(active)[i].point;
        active->tolerance = dispersion;
    }
    experts_update(&active->experts, slope, rate);
}

void active_retract(struct active *active)
{
    for (size_t i = 0; i < active->size; i++)
        members_of(active)[i].fresh = (struct fresh_sums){0};
    memset(&active->fresh, 0, sizeof active->fresh);
}

void active_anchor(struct active *active, const struct coordinate *coordinates, double rows)
{
    const uint32_t *slot = active->slot.bytes;
    for (size_t i = 0; i < active->size; i++) {
        variables_of(active)[i].mean = coordinates[slot[i]].mean;
        variables_of(active)[i].slope = coordinates[slot[i]].gradient / rows;
    }
    active->risk.rows = rows;
}

void active_overrule(struct active *active, struct coordinate *coordinates, double *start,
                     double dispersion, bool far)
{
    const uint32_t *slot = active->slot.bytes;
    for (size_t i = 0; i < active->size; i++) {
        struct member *member = members_of(active) + i;
        struct seat *seat = seats_of(active) + i;
        struct coordinate *own = coordinates + slot[i];
        const double root = sqrt(own->squares * (far && i == active->lead ? 1 : member->residual));
        if (fabs(seat->point) * root > OVERRULING_ERRORS * dispersion) {
            seat->point += start[slot[i]];
            for (size_t age = 0; age < TRAIL_EPOCHS; age++)
                trail_points(&active->trail, i + 1)[age] += start[slot[i]];
            member->accepted += start[slot[i]];
            own->mean += start[slot[i]];
            start[slot[i]] = 0;
        }
    }
}

size_t active_culprit(const struct active *active, const struct coordinate *coordinates,
                      struct sparse gradient, double most)
{
    double logs = 0, weight = 0, largest = -INFINITY;
    size_t culprit = 0;
    for (size_t i = 0; i < gradient.size; i++) {
        const struct coordinate *own = coordinates + sparse_slot(gradient, i);
        if (!own->seat || gradient.value[i] == 0)
            continue;
        const double presence = members_of(active)[own->seat - 1].presence;
        const double deviation = variables_of(active)[own->seat - 1].deviation;
        const double point = seats_of(active)[own->seat - 1].point;
        const double size = log(fabs(gradient.value[i]) * sqrt(presence) / deviation);
        logs += presence > 0 ? presence * size : 0;
        weight += presence;
        if (size > largest && point * gradient.value[i] > 0 && fabs(point) * deviation < most &&
            !(own->flags & KEPT)) {
            largest = size;
            culprit = own->seat;
        }
    }
    return largest > log(JUMP) + logs / weight ? culprit : 0;
}

void active_clear(struct active *active, size_t seat)
{
    members_of(active)[seat - 1] = (struct member){.noise_share = 1, .residual = 1};
    seats_of(active)[seat - 1] = (struct seat){0};
    variables_of(active)[seat - 1].mean = variables_of(active)[seat - 1].slope = 0;
    memset(trail_points(&active->trail, seat), 0, TRAIL_EPOCHS * sizeof(double));
}

void active_transfer(struct active *active, size_t slots, struct archive *archive)
{
    archive_size(archive, &active->size, slots < ACTIVE_MOST ? slots : ACTIVE_MOST,
                 "the size of the active set");
    archive_size(archive, &active->lead, active->size - (active->size > 0), "the leading member");
    archive_flag(archive, &active->has_intercept);
    archive_flag(archive, &active->unrelated);
    archive_f64(archive, &active->tolerance, 1);
    archive_finite(archive, &active->evenness, 1);
    archive_f64(archive, &active->event, 1);
    archive_f64(archive, &active->lead_slope, 1);
    archive_slots(archive, active->slot.bytes, active->size, slots);
    archive_f64(archive, active->members.bytes,
                active->size * sizeof(struct member) / sizeof(double));
    archive_f64(archive, &seats_of(active)->point,
                active->size * sizeof(struct seat) / sizeof(double));
    archive_finite(archive, &active->fresh.rows, 1);
    archive_finite(archive, &active->fresh.gradients, 1);
    archive_finite(archive, &active->fresh.early_rows, 1);
    archive_f64(archive, &active->fresh.alternating, 1);
    archive_f64(archive, &active->fresh.along_move, 1);
    archive_f64(archive, &active->fresh.along_step, 1);
    experts_transfer(&active->experts, archive);
    risk_transfer(&active->risk, active->size, archive);
    trail_transfer(&active->trail, active->size, archive);
}
