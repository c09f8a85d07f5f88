#include "saew/auto/closing.h"

#include "saew/auto/bfgs.h"
#include "saew/auto/seating.h"
#include "saew/auto/solve.h"

/* The tail's steps count for this much towards the dispersion. They have the prior's weight too. */
static const double TAIL_SHARE = 0.3;

/* A shock is taken to be of so many standard errors. */
static const double SHOCK_ERRORS = 2;

/* Once gradients have fallen by this factor, the intercept has not kept the others from learning.
 */
static const double CONVERGING = 100;

/* The distance grows by the moves, and at most by this factor besides, as C becomes known. */
static const double DISTANCE_DOUBT = 1.3;

/* The noise of quiet gradients, over their level. */
static const double QUIET_NOISE = 0.1;

/* The covariance's shape outlasts a change, so a session discounts the sample by at most this. */
static const double SAMPLE_KEPT = 0.9;

/* The relative variance of the curvature along a long move: a standard error of a third. */
static const double CURVATURE_VARIANCE = 0.1;

/* Gradients that are this share of what the estimate's own error would give were rescaled. */
static const double RESCALED_SHARE = 0.01;

/* A sample with few events shows them only now and then, so a session keeps this share. */
static const double EVENT_KEPT = 0.9;

/* A dispersion that falls to this share at once was far too large. Chance seldom does that,
 * but for correlated rows. */
static const double SLUMP = 0.3;

/* A session stalls if it makes the gradients, or the dispersion, so many times as large. */
static const double STALLING_RISE = 2;

static bool has_rare_events(const struct automatic *a)
{
    return session_expects(a, 2);
}

static struct secant in_noise_of(struct secant secant, double variance)
{
    return (struct secant){secant.gain / variance, secant.information / variance};
}

/* What the members say of the dispersion. No curvature gives a gain above the information, so such
 * an excess is a shock, and shows how large the noise is. */
static struct secant members_secant(const struct automatic *a, const struct evidence *evidence,
                                    double *noise)
{
    const struct secant own = a->session.secant;
    const double shock = fmax(own.gain - own.information, 0) / SHOCK_ERRORS;
    const double seen =
        ALTERNATING_SHARE * a->active.fresh.along_step / pow(a->dispersion.value, 2);
    *noise = fmax(evidence_noise(evidence, a->memory.inflation) *
                      (evidence->character.quiet ? QUIET_NOISE : 1),
                  fmax(shock * shock, seen) / own.information);
    return in_noise_of(own, *noise);
}

/* The tail's steps are largely noise, so they show when they are too long, but hardly how much too
 * short they are. Where they agree on a rise, the members alone decide it. */
static struct secant with_tail(const struct automatic *a, struct secant members, double noise)
{
    const double dispersion = a->dispersion.value, weight = TAIL_SHARE / dispersion / noise;
    const struct tail_steps steps = a->session.steps;
    const struct secant both = {members.gain - weight * steps.slope,
                                members.information + weight * steps.squares / dispersion};
    const bool diluted =
        steps.slope < 0 && members.gain / members.information > both.gain / both.information;
    return diluted ? members : both;
}

/* The session's gradients judge its step, and so the dispersion and the radius. Rare events would
 * raise the doubt by chance. */
static void judge_step(struct automatic *a, const struct evidence *evidence)
{
    const double former = a->dispersion.value;
    const double reach = a->ball.reach, inflation = a->memory.inflation;
    double noise = 0;
    const struct secant members = members_secant(a, evidence, &noise);
    dispersion_update(&a->dispersion, with_tail(a, members, noise), &a->ball);
    if (!evidence->character.quiet && !has_rare_events(a))
        dispersion_reconsider(
            &a->dispersion, former,
            in_noise_of(members, fmax(evidence->whole / evidence->freedom, inflation)));
    if (ball_close(&a->ball, session_move(a, evidence->moved),
                   evidence_uphill(evidence, inflation)))
        dispersion_confine(&a->dispersion, reach, &a->ball);
}

/* The share of the past that is worth keeping. Its gradients are carried to the point by a
 * curvature that is known only roughly, and that bias is weighed against the variance of all the
 * weights. After a slump they were taken beyond the kinks of the loss, and say little of its
 * optimum. */
static double trust_in_past(const struct automatic *a, const struct evidence *evidence,
                            double former_dispersion)
{
    double weights = 1 + (double)a->tail.size;
    for (size_t i = 0; i < a->active.size; i++)
        weights -= seats_of(&a->active)[i].point == 0;
    const double ratio = a->dispersion.value / former_dispersion;
    const double noise = pow(a->memory.inflation * ratio, 2) * fmax(evidence->character.level, 1);
    const double chi_squared = pow(a->distance / former_dispersion, 2) * a->memory.rows / noise;
    const double trust =
        1 / (1 + CURVATURE_VARIANCE * fmax(chi_squared - evidence->freedom, 0) / weights);
    return ratio * a->memory.inflation < SLUMP ? fmin(trust, ratio * ratio) : trust;
}

/* The steps or the gradients keep growing, or those stay and point one way. */
static bool has_stalled(const struct automatic *a, const struct character *character,
                        double former_dispersion)
{
    return a->dispersion.value > STALLING_RISE * former_dispersion ||
           dispersion_is_vast(&a->dispersion) || character->level > STALLING_RISE ||
           (character->one_sided && STALLING_RISE * character->level > 1);
}

/* The first sessions took the kept lead for an intercept, and its mean for a part of the
 * covariance. The ball and the dispersion were in the units of that, so they begin again. */
static void disown_intercept(struct automatic *a)
{
    a->active.unrelated = true;
    a->dispersion = (struct dispersion){0};
    ball_init(&a->ball);
    sample_centre(&a->sample);
}

/* Discounts the past, and brings it to the new units. The curvature is taken to stay as it was,
 * unless the whole loss was rescaled, or rare events bring back a level that had fallen between
 * them: the point must then return to where the curvature is larger too. */
static bool forget(struct automatic *a, const struct evidence *evidence,
                   const struct forgetting *forgetting)
{
    const double discount = forgetting->discount, older = forgetting->older;
    const double factor = 1 / sqrt(forgetting->level);
    const struct character *character = &evidence->character;
    const bool rescaled = character->level * a->memory.rows < RESCALED_SHARE && !character->exact &&
                          !character->one_sided && !character->lull;
    const bool rebound = forgetting->level > 1 && a->memory.unit > 1 && has_rare_events(a);
    const bool restart = memory_forget(&a->memory, evidence, forgetting);
    tail_discount(&a->tail, a->coordinates.bytes, discount, factor,
                  1 / fmax(forgetting->average, 1));
    active_anchor(&a->active, a->coordinates.bytes, a->memory.rows);
    a->active.tolerance *= factor;
    trail_discount(&a->active.trail, discount);
    dispersion_scale(&a->dispersion, rescaled || rebound ? 1 : 1 / factor);
    a->dispersion.information *= fmin(discount, 1 / forgetting->level);
    sample_discount(&a->sample, fmax(pow(older, RECENCY) * forgetting->fade, SAMPLE_KEPT));
    clipping_forget(&a->clipping, older / forgetting->level);
    experts_forget(&a->active.experts, older);
    tail_forget(&a->tail, older);
    path_forget(&a->path, discount, factor, forgetting->fade < 0.5);
    return restart;
}

/* The intercept's value in a rare event. The sample shows it, once it has one. Before that, the
 * first gradients of the approach are the best guess. The new units are `factor` times the old. */
static double event_of(const struct automatic *a, double batch, double factor)
{
    const struct active *active = &a->active;
    if (!active->has_intercept)
        return 0;
    if (a->memory.mixed_age == 0 && !a->memory.turned && a->memory.unit > 1)
        return factor * a->ball.margin * a->memory.unit;
    const uint32_t lead = ((const uint32_t *)active->slot.bytes)[active->lead];
    const double sampled = active->evenness < 1 ? sample_event(&a->sample, lead) : 0;
    return fmax((1 - active->evenness) * sqrt(batch) * sampled,
                EVENT_KEPT * factor * active->event);
}

static void open_session(struct automatic *a, const struct evidence *evidence, double factor)
{
    const struct character *character = &evidence->character;
    const double batch = evidence->rows / evidence->gradients;
    work_spend_on_session(&a->work, a->active.size, a->sample.values.size, a->tail.size);
    seating_choose(a, character);
    seating_take(a, character);
    tail_fade_prior(&a->tail, a->active.evenness);
    a->active.event = event_of(a, batch, factor);
    if (a->dispersion.value == 0) {
        ball_begin(&a->ball, seating_margin(a));
        a->dispersion.value = a->ball.radius;
    }
    solve_experts(a, batch, character->far);
    a->session = (struct session){
        .number = a->session.number + 1,
        .start = a->step,
        .last_start = a->session.start,
        .solved_rows = a->memory.rows,
        .brief = character->quiet || (character->far && character->one_sided),
        .saturated = character->saturated,
        .exact = character->exact,
    };
}

/* The new experts are found before the discount, which would leave too few rows for any weight to
 * show. */
void closing_run(struct automatic *a, const struct evidence *evidence, double surge)
{
    const struct character *character = &evidence->character;
    struct forgetting forgetting = memory_judge(&a->memory, evidence, a->session.rows,
                                                (double)(a->step - a->surge_step), surge);
    path_close(&a->path, a->coordinates.bytes, start_of(a), a->session.rows, a->dispersion.value);
    if (character->unrelated && a->memory.unit < CONVERGING)
        disown_intercept(a);
    const struct dispersion former = a->dispersion;
    if (former.value > 0) {
        /* One row of great leverage can change C so that the same step looks far longer. */
        const double measured = former.value * sqrt(a->session.secant.information / evidence->rows);
        a->distance = fmin(measured, DISTANCE_DOUBT * (a->distance + evidence->moved));
        judge_step(a, evidence);
        memory_fade(&a->memory, evidence, trust_in_past(a, evidence, former.value), &forgetting);

        /* No secant runs across a change of the function. */
        if (character->exact && surge == 0 && a->session.start > a->surge_step)
            bfgs_update(&a->active, a->dispersion.value);
        if (character->exact)
            bfgs_anchor(&a->active, a->coordinates.bytes, a->memory.rows);
        if (a->started)
            active_overrule(&a->active, a->coordinates.bytes, a->start.bytes, a->dispersion.value,
                            character->far);
    }
    const bool stalled = former.value > 0 && has_stalled(a, character, former.value);
    if (character->exact)
        sample_retract(&a->sample);
    else if (!character->lull)
        a->noisy_step = a->step;
    sample_close(&a->sample, character->centring, 1 / sqrt(forgetting.level));

    a->active.lead_slope = character->lead_slope / sqrt(forgetting.level);
    open_session(a, evidence, 1 / sqrt(forgetting.level));
    health_session(&a->health, forget(a, evidence, &forgetting), stalled);
    if (surge > 0) {
        ball_reopen(&a->ball, a->dispersion.value);
        a->surge_step = a->step;
    }
    path_open(&a->path, &a->active, a->coordinates.bytes);
}
