/* The loop of the `auto` schedule. Start at session_learn, at the end. */
#include "saew/auto/session.h"

#include <math.h>

#include "saew/projection.h"

/* A session lasts this share of the rows since the start or the last change, so the estimate rests
 * on all but that share. It has at least so many gradients. */
static const double SESSION_SHARE = 0.06;
static const uint64_t SESSION_GRADIENTS = 4;

/* Epochs double in length, so that a bad step is seen at once, until so many make a session. They
 * stop at so many gradients, so that a change is seen soon in an old model. */
static const double SESSION_EPOCHS = 16;
static const uint64_t EPOCH_GRADIENTS = 1024;

/* An epoch waits for fresh rows to make up this share of the lag. */
static const double LAG_SHARE = 0.3;

/* The first guess of the dispersion takes the curvature to be this, for a feature of size 1. Most
 * losses have far less, so the first steps are short. */
static const double FIRST_CURVATURE = 50;

/* A session that raises the variance raises the dispersion by at most this. More may be the work of
 * an overshoot, which it would repeat. */
static const double FASTEST_RISE = 2;

/* A coordinate is frequent if the sample should have so many of its values, or is half full of it.
 */
static const double FREQUENT_HITS = 50;

/* The active set has two seats for each non-zero, but at least this many. The sample needs only so
 * many gradients for each coordinate. */
static const size_t LEAST_SEATS = 128;
static const size_t SAMPLED_EACH = 32;

/* With more non-zeros than this, nearly all the error is the tail's. Half the seats then do
 * as well, unless the members are correlated. */
static const size_t OVERFULL = (size_t)8 * ACTIVE_MOST;

/* Of a gradient that is too wide for the sample, only the members' values are kept. */
static void sample_noise(struct automatic *a, double key, struct sparse gradient, double count)
{
    const struct coordinate *coordinates = a->coordinates.bytes;
    const double *noise = a->noise.value.bytes;
    a->noise.size = 0;
    for (size_t i = 0; i < gradient.size; i++)
        if (gradient.size <= SAMPLE_WIDEST || coordinates[sparse_slot(gradient, i)].seat)
            sparse_append(&a->noise, sparse_slot(gradient, i), noise[i]);
    sample_add(&a->sample, key, sparse_view(&a->noise), 1 / sqrt(a->level * count),
               SAMPLED_EACH * (a->tail.seen + SAMPLED_EACH));
}

/* Adds a gradient to the sums of its coordinates. This is all the work of most steps.
 *
 * Large batches far from the optimum are nearly all mean, so a member's noise is its gradient less
 * its recent mean. In a short session most of the mean is left in: it damps the steps, which an
 * exponential loss needs. */
static void add_gradient(struct automatic *a, struct sparse gradient, double count, bool fresh)
{
    const struct point_parts parts = parts_of(a);
    const struct size_sums size = reader_measure(a->reader.bytes, &parts, gradient);
    if (!size.any && a->memory.age == 0)
        return;
    const double key = size.any ? sample_draw(&a->sample) : 0;
    const double gradients = (double)a->session.gradients;
    struct lesson lesson = {
        .count = count,
        .centring = (count - sqrt(count)) * gradients / (gradients + (double)SESSION_GRADIENTS),
        .memory = a->memory.hit_rows,
        .recency = RECENCY,
        .fresh = fresh,
    };
    clipping_judge(&a->clipping, size, &lesson);
    tail_prepare(&a->tail, &lesson);
    const struct learned learned = {&a->tail.sums, key > 0 ? a->noise.value.bytes : NULL,
                                    (uint32_t *)a->tail.candidates.bytes + a->tail.size};
    tail_absorb(&a->tail, reader_learn(a->reader.bytes, &parts, &lesson, gradient, learned));
    if (key > 0)
        sample_noise(a, key, gradient, count);

    memory_add(&a->memory, count, lesson.cut, size.any);
    a->epoch.fresh_rows += fresh ? count : 0;
    a->epoch.gradients += fresh;
    a->epoch.clipped += fresh && lesson.cut < 1;
    a->session.rows += count;
    a->session.gradients++;
}

/* Correlated rows are mostly rows that drift, where a fresh estimate is worth more. */
static double session_length(const struct automatic *a)
{
    return SESSION_SHARE * (a->memory.age - a->session.rows) / sqrt(a->memory.inflation);
}

static bool session_is_over(const struct automatic *a)
{
    return a->session.rows >= session_length(a) && a->session.gradients >= SESSION_GRADIENTS;
}

static bool epoch_is_over(const struct automatic *a)
{
    const double rows = a->epoch.fresh_rows;
    return rows >= LAG_SHARE * (double)a->epoch.lag &&
           (rows >= a->session.rows / 2 || rows >= session_length(a) / SESSION_EPOCHS ||
            a->epoch.gradients >= EPOCH_GRADIENTS || session_is_over(a));
}

/* Correlated rows make gains that agree by chance. But a dispersion that is too small also raises
 * the inflation, as far as a short session can, and nothing brings back one that has collapsed. So
 * the inflation counts little against a rise, and much against a fall. */
static void learn_dispersion(struct automatic *a, double gain, double variance)
{
    const double inflation = a->memory.inflation;
    const double surplus = fmax(inflation / (double)SESSION_GRADIENTS, 1);
    scale_update(&a->dispersion, gain / sqrt(surplus),
                 variance * (gain > 0 ? surplus : pow(inflation, 3)));
}

/* The fresh gradients judge the experts, the step, the prior and the dispersion. Returns false if
 * the step had to be cut, and so has not been tried yet. */
static bool end_epoch(struct automatic *a)
{
    const double dispersion = a->dispersion.value;
    const double inverse = a->tail.rule.inverse_dispersion;
    const double rate = inverse / sqrt(a->memory.inflation);
    const double reach = a->active.ball.reach;
    const bool outliers = 2 * a->epoch.clipped > a->epoch.gradients;

    const double expected = active_expected_slope(&a->active, a->coordinates.bytes, dispersion) *
                            a->epoch.fresh_rows / a->memory.rows;
    const double slope =
        active_judge(&a->active, dispersion, rate, outliers) + tail_judge(&a->tail, rate);
    learn_dispersion(a, -slope * inverse, -expected * inverse);
    active_play(&a->active, a->dispersion.value);
    tail_play(&a->tail, a->dispersion.value);
    a->session.fresh_rows += a->epoch.fresh_rows;
    a->session.fresh_gradients += a->epoch.gradients;
    a->epoch = (struct epoch){.start = a->step};
    return a->active.ball.reach == reach;
}

/* From the median variance of the kept coordinates, such as an intercept. Other features may be in
 * any units, so a guess from those is held to that for a loss of size 1. */
static double guess_dispersion(struct automatic *a)
{
    const struct coordinate *coordinates = a->coordinates.bytes;
    const uint32_t *candidates = a->tail.candidates.bytes;
    bool kept = false;
    for (size_t i = 0; i < a->tail.size; i++)
        kept |= coordinates[candidates[i]].flags & KEPT && coordinates[candidates[i]].squares > 0;
    a->ranking.size = 0;
    for (size_t i = 0; i < a->tail.size; i++) {
        const struct coordinate *own = coordinates + candidates[i];
        if (own->squares > 0 && (!kept || own->flags & KEPT))
            sparse_append(&a->ranking, candidates[i], own->squares / own->rows);
    }
    double *variance = a->ranking.value.bytes;
    const size_t upper =
        keep_largest(a->ranking.slot.bytes, variance, a->ranking.size, a->ranking.size / 2 + 1);
    double median = kept ? INFINITY : 1;
    for (size_t i = 0; i < upper; i++)
        median = fmin(median, variance[i]);
    return median / FIRST_CURVATURE;
}

/* The curvature is taken to stay, so the dispersion follows the variance. A step that was not
 * taken at all gave no hypergradient, but was too long. */
static void carry_dispersion(struct automatic *a, double growth, enum change change)
{
    const double former = a->dispersion.value;
    double value = former * fmin(growth, FASTEST_RISE);
    if (ball_share(&a->active.ball) == 0)
        value /= FASTEST_RISE;
    if (former == 0)
        value = guess_dispersion(a);
    else if (change == SURGE)
        value = fmax(value, fmin(guess_dispersion(a), former * growth));
    scale_set(&a->dispersion, value);
    a->level = fmax(fmin(a->level * growth, 0x1p500), 0x1p-500);
}

/* After a change, the average point is dropped too, unless it was drift and BOA still follows it.
 * So it is when gradients that agree refuse the step: it leads uphill, and a shorter step would
 * too. */
static void forget(struct automatic *a, const struct session_summary *summary, enum change change)
{
    const double older = memory_older_share(&a->memory, summary);
    const double discount = memory_discount(&a->memory, summary);
    const bool refused = ball_share(&a->active.ball) == 0;
    const bool abandoned = refused || active_is_idle(&a->active);
    active_close(&a->active, a->coordinates.bytes, discount,
                 change == DRIFT ? abandoned
                                 : change != NO_CHANGE || (refused && summary->one_sided));
    scale_forget(&a->dispersion, change != NO_CHANGE ? discount : sqrt(older));
    sample_discount(&a->sample, discount);
    clipping_forget(&a->clipping, older, summary->growth);
    experts_forget(&a->active.experts, older);
    tail_forget(&a->tail, older);
    path_forget(&a->path, discount, change != NO_CHANGE);
}

/* Chooses the members, and leaves them in `ranking` with their points. */
static void choose_members(struct automatic *a)
{
    const struct tail_review review = {parts_of(a), start_of(a), a->memory.hit_rows, a->active.size,
                                       a->most_in_tail};
    a->tail.frequent_rows = a->memory.hit_rows * fmin(FREQUENT_HITS / (double)a->sample.size, 0.5);
    a->ranking.size = 0;
    const size_t nonzero = tail_review(&a->tail, &review, &a->ranking);

    const bool overfull = nonzero > OVERFULL;
    size_t seats = overfull ? ACTIVE_MOST / 2 + active_correlated(&a->active) : 2 * nonzero;
    seats = seats < LEAST_SEATS ? LEAST_SEATS : seats < ACTIVE_MOST ? seats : ACTIVE_MOST;
    uint32_t *slot = a->ranking.slot.bytes;
    a->ranking.size = keep_largest(slot, a->ranking.value.bytes, a->ranking.size, seats);
    reader_point(a->reader.bytes, &review.parts, sparse_view(&a->ranking), a->ranking.value.bytes);

    /* Separate steps for dense features go wrong if those are correlated. They wait for a seat. */
    const bool room = a->ranking.size < (overfull ? seats : ACTIVE_MOST);
    a->tail.rule.most_rows = room ? a->memory.hit_rows / 2 : INFINITY;
}

/* The steps keep lengthening, or the gradients keep growing, or they stay and point one way, or
 * they refuse the whole step. */
static bool is_stalled(const struct automatic *a, const struct session_summary *summary)
{
    return summary->dispersion > FASTEST_RISE || scale_is_vast(&a->dispersion) ||
           summary->level > FASTEST_RISE || (summary->one_sided && summary->level > 0.5) ||
           ball_share(&a->active.ball) == 0;
}

/* The accepted point becomes the centre of a new ball, with new members and new experts. */
static void end_session(struct automatic *a, const struct session_summary *summary)
{
    const enum change change = memory_detect(&a->memory, summary);
    health_session(&a->health, change != NO_CHANGE, is_stalled(a, summary));
    path_close(&a->path, a->coordinates.bytes, start_of(a), a->session.rows, a->dispersion.value);
    carry_dispersion(a, summary->growth, change);
    forget(a, summary, change);
    if (a->started)
        active_overrule(&a->active, a->coordinates.bytes, a->start.bytes, a->dispersion.value);
    tail_play(&a->tail, a->dispersion.value);
    choose_members(a);
    const struct active_problem problem = {a->kernel,     a->coordinates.bytes, start_of(a),
                                           &a->tail.rule, &a->sample,           &a->memory,
                                           a->level,      a->max_nonzero};
    active_open(&a->active, &problem, sparse_view(&a->ranking));
    path_open(&a->path, &a->active, a->coordinates.bytes);
    a->session = (struct session){
        .number = a->session.number + 1, .start = a->step, .last_start = a->session.start};
}

void session_learn(struct automatic *a, const struct learner_gradient *gradient)
{
    /* The step at which its point was read. */
    const uint64_t read = gradient->lag < a->step ? a->step - gradient->lag : 0;
    const bool forgotten = read < a->session.last_start;
    const bool fresh = read >= a->epoch.start;
    health_gradient(&a->health, forgotten || read < a->step / 2);
    a->step += gradient->count;
    a->ignored += forgotten;
    if (forgotten)
        return;

    add_gradient(a, (struct sparse){gradient->size, gradient->slot, gradient->value},
                 (double)gradient->count, fresh);
    a->path.curvature += gradient->curvature;
    a->epoch.lag = gradient->lag > a->epoch.lag ? gradient->lag : a->epoch.lag;
    if (!fresh || !epoch_is_over(a) || !end_epoch(a))
        return;

    struct session_summary summary = {.rows = a->session.rows,
                                      .sustained = clipping_is_sustained(&a->clipping),
                                      .fresh_rows = a->session.fresh_rows,
                                      .fresh_gradients = (double)a->session.fresh_gradients};
    active_summarise(&a->active, a->coordinates.bytes, &a->memory, a->dispersion.value, &summary);
    if (session_is_over(a) || memory_detect(&a->memory, &summary) != NO_CHANGE)
        end_session(a, &summary);
}
