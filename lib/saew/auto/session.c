/* The loop of the `auto` schedule. Start at session_learn, at the end. */
#include "saew/auto/session.h"

#include "saew/auto/closing.h"
#include "saew/auto/seating.h"

/* A session lasts this share of the remembered rows, so the estimate rests on all but that share.
 */
static const double SESSION_SHARE = 0.08;

/* An epoch has at least so many fresh gradients, or half as many while they are nearly all mean. */
static const uint64_t LEAST_GRADIENTS = 4;

/* Epochs double in length, so that a bad step is seen at once, until so many make a session. They
 * stop at so many gradients, so that a change is seen soon in an old model. */
static const double SESSION_EPOCHS = 16;
static const uint64_t EPOCH_GRADIENTS = 1024;

/* An epoch waits for fresh rows to make up this share of the lag. */
static const double LAG_SHARE = 0.3;

/* A step is taken back if its slope is uphill by this share of the downhill slope at the centre. On
 * a quadratic it then gains next to nothing. */
static const double OVERSHOOT = 0.7;

/* Quiet gradients refute the covariance if their innovation has so many times its usual
 * chi-squared, after a step of this chi-squared for each member, and the sample has so many
 * gradients for each. */
static const double MISFIT = 3;
static const double TELLING_STEP = 2;
static const double RICH_SAMPLE = 1.5;

/* One session in so many begins with an epoch that is long enough to show a period. */
static const uint64_t PROBE_SESSIONS = 16;

/* The two gradients of a brief epoch show an explosion by so many standard errors. One rare event
 * gives just under that. */
static const double BRIEF_ERRORS = 1;

/* Quiet gradients teach much even there, so their step may go further. */
static const double QUIET_OVERSHOOT = 1.5;

/* The sample needs only so many gradients for each coordinate. */
static const size_t SAMPLED_EACH = 32;

void session_init(struct automatic *a)
{
    ball_init(&a->ball);
    memory_init(&a->memory);
    work_init(&a->work);
    active_init(&a->active, false);
    tail_init(&a->tail);
}

void session_favour_start(struct automatic *a)
{
    a->started = true;
    active_init(&a->active, true);
    tail_favour_start(&a->tail);
}

/* Of a gradient that is too wide for the sample, only the members' values are kept. */
static void add_to_sample(struct automatic *a, struct sampled own, struct sparse gradient,
                          double count)
{
    const struct coordinate *coordinates = a->coordinates.bytes;
    const double *clipped = a->clipped.value.bytes;
    a->clipped.size = 0;
    for (size_t i = 0; i < gradient.size; i++)
        if (gradient.size <= SAMPLE_WIDEST || coordinates[sparse_slot(gradient, i)].seat)
            sparse_append(&a->clipped, sparse_slot(gradient, i), clipped[i]);
    sample_add(&a->sample, own, sparse_view(&a->clipped), 1 / sqrt(count),
               SAMPLED_EACH * (a->tail.seen + SAMPLED_EACH));
}

static bool may_be_chance(const struct automatic *a)
{
    return session_expects(a, a->epoch.outliers);
}

/* Whether a new point has already made outliers, and has few ordinary gradients to its credit. */
static bool is_suspect(const struct automatic *a)
{
    return a->active.fresh.gradients == 0 && a->epoch.gradients <= 2 * a->epoch.outliers &&
           (a->ball.cuts > 0 || (a->epoch.outliers > 0 && !may_be_chance(a)));
}

/* One of the first gradients can cancel, as when a batch has as many rows of each class. The
 * intercept's value is then 0, and a constant column's is rounding. That is no measure for the next
 * value, nor a sign that the last was wild: the two columns' sums must stay in proportion. */
static void allow_for_rounding(struct automatic *a, struct sparse gradient)
{
    struct coordinate *coordinates = a->coordinates.bytes;
    bool cancelled = false;
    for (size_t i = 0; i < gradient.size; i++)
        cancelled |= coordinates[sparse_slot(gradient, i)].flags & KEPT && gradient.value[i] == 0;
    for (size_t i = 0; i < gradient.size; i++) {
        struct coordinate *own = coordinates + sparse_slot(gradient, i);
        if (own->squares < pow(EXACT_SHARE * gradient.value[i], 2))
            *own = (struct coordinate){.tag = own->tag};
        own->hits += cancelled && own->hits == 1;
    }
    ((struct reader *)a->reader.bytes)->holds = false;
}

/* Adds a gradient to the sums of its coordinates. This is all the work of most steps. Its point was
 * read `age` epochs ago. */
static void add_gradient(struct automatic *a, struct sparse gradient, double count,
                         double curvature, size_t age)
{
    const struct point_parts parts = parts_of(a);
    const struct size_sums sums = reader_measure(a->reader.bytes, &parts, gradient);
    if (!sums.any && a->memory.rows == 0)
        return;
    const struct past_epoch *taken = a->active.trail.epoch + age;
    const bool suspect = age == 0 && is_suspect(a);
    struct lesson lesson = {
        .count = count,
        .unit = a->memory.unit,
        .sign = a->epoch.gradients % 2 ? -1 : 1,
        .memory = a->memory.hit_rows,
        .recency = a->dispersion.value > 0 ? RECENCY : 0,
        .stale = age ? trail_points(&a->active.trail, 0) + age : NULL,
        .stride = TRAIL_EPOCHS,
    };
    const double size = clipping_judge(&a->clipping, sums, suspect, &lesson);
    lesson.weight = suspect && size > OUTLIER ? 0 : taken->weight;
    const double key = sums.any && lesson.weight > 0 ? sample_draw(&a->sample) : 0;
    tail_prepare(&a->tail, a->active.event, &lesson);
    const struct learned learned = {&a->tail.sums, key > 0 ? a->clipped.value.bytes : NULL,
                                    (uint32_t *)a->tail.candidates.bytes + a->tail.size};
    tail_absorb(&a->tail, reader_learn(a->reader.bytes, &parts, &lesson, gradient, learned));
    if (key > 0)
        add_to_sample(
            a,
            (struct sampled){.key = key, .curvature = curvature, .point = (uint32_t)taken->start},
            gradient, count);

    memory_add(&a->memory, count * lesson.cut * lesson.weight, sums.any);
    a->session.rows += count * lesson.weight;
    if (age > 0)
        return;
    if (count > 1 || a->epoch.gradients < 2)
        repeats_add(&a->repeats, gradient);
    a->epoch.rows += count;
    a->epoch.gradients++;
    if (size > OUTLIER) {
        a->epoch.outliers++;
        a->epoch.log_sizes += log(size);
    }
}

/* The size of the epoch's gradients if most are outliers, beyond chance, and otherwise 0. */
static double surge_of(const struct automatic *a)
{
    const struct epoch *epoch = &a->epoch;
    const bool mostly = epoch->outliers >= 2 && 2 * epoch->outliers > epoch->gradients;
    return mostly && !may_be_chance(a) ? exp(epoch->log_sizes / (double)epoch->outliers) : 0;
}

/* Correlated rows are mostly rows that drift, where a fresh estimate is worth more. */
static double session_length(const struct automatic *a)
{
    if (!work_is_affordable(&a->work))
        return INFINITY;
    return SESSION_SHARE * (a->memory.rows - a->session.rows) / sqrt(a->memory.inflation);
}

static bool epoch_is_over(const struct automatic *a, double length)
{
    const double rows = a->epoch.rows;
    return a->epoch.gradients >= (a->session.brief ? LEAST_GRADIENTS / 2 : LEAST_GRADIENTS) &&
           repeats_are_whole(&a->repeats, a->epoch.gradients) &&
           rows >= LAG_SHARE * (double)a->epoch.lag &&
           (rows >= a->session.rows / 2 || rows >= length / SESSION_EPOCHS ||
            a->epoch.gradients >= EPOCH_GRADIENTS || a->session.rows >= length);
}

/* The first half ends after two gradients, until the session has run for half of its length. */
static void mark_half(struct automatic *a, double length)
{
    const bool halfway = a->session.rows >= length / 2;
    if (a->session.halved || a->active.fresh.gradients + (double)a->epoch.gradients < 2 ||
        (a->active.fresh.early_rows > 0 && !halfway))
        return;
    a->session.halved = halfway;
    active_mark_half(&a->active, a->epoch.rows);
}

void session_begin_epoch(struct automatic *a)
{
    const double rows = fmax(a->memory.rows, a->session.solved_rows);
    active_play(&a->active, &a->ball, a->step);
    tail_play(&a->tail, ball_tail_dispersion(&a->ball, a->dispersion.value, rows), a->active.event);
    tail_retract(&a->tail);
    if (a->dispersion.value > 0)
        repeats_restart(&a->repeats, a->session.rows == 0 &&
                                         a->epoch.rows > (double)a->epoch.gradients &&
                                         a->session.number % PROBE_SESSIONS == 0);
    a->epoch = (struct epoch){0};
    work_spend_on_epoch(&a->work, a->active.size);
}

/* The members are seated at the first gradient, so that the first session can tell its noise from
 * its mean. The point stays as it was, so no gradient becomes stale. */
static void seat_first_members(struct automatic *a)
{
    const struct character unknown = {0};
    seating_choose(a, &unknown);
    seating_take(a, &unknown);
    session_begin_epoch(a);
    trail_init(&a->active.trail, 0);
}

/* Drops the session's fresh gradients, and those in flight from its point, and plays again. */
static void retract(struct automatic *a)
{
    a->active.trail.epoch[0].weight = 0;
    a->session.halved = false;
    a->session.steps = (struct tail_steps){0};
    a->session.secant = (struct secant){0};
    active_retract(&a->active);
    session_begin_epoch(a);
}

/* Takes the step back, if the ball can still be cut, and tries a shorter one. */
static bool backtrack(struct automatic *a, double moved, double excess)
{
    if (!ball_cut(&a->ball, session_move(a, moved), excess))
        return false;
    retract(a);
    return true;
}

/* A feature whose unit has jumped can make outliers with a weight that is no part of the step. It
 * starts afresh, unless the loss of that weight would by itself make outliers of this size. */
static bool clear_culprit(struct automatic *a, struct sparse gradient, double surge)
{
    const size_t seat = active_culprit(&a->active, a->coordinates.bytes, gradient,
                                       a->dispersion.value * sqrt(surge));
    if (!seat)
        return false;
    struct coordinate *own =
        (struct coordinate *)a->coordinates.bytes + ((uint32_t *)a->active.slot.bytes)[seat - 1];
    *own = (struct coordinate){.seat = own->seat, .flags = own->flags, .hits = 1};
    active_clear(&a->active, seat);
    retract(a);
    return true;
}

/* Outliers that point back need not wait for the epoch's end. */
static bool backtrack_from_outliers(struct automatic *a, double surge)
{
    double slope = 0;
    const double moved = active_move(&a->active, &slope);
    return slope + a->tail.steps.slope > 0 && backtrack(a, moved, surge);
}

/* A session's first epoch may show that its step made the gradients explode, or went far past the
 * bottom, or from one side of all the rows to the other. */
static bool backtrack_from_evidence(struct automatic *a, const struct evidence *evidence)
{
    const struct character *character = &evidence->character;
    const double uphill = evidence_uphill(evidence, a->memory.inflation);
    if (uphill > (a->session.brief ? BRIEF_ERRORS : BALL_SLOPE_ERRORS) &&
        character->level > OUTLIER * a->memory.recent * a->memory.inflation && !may_be_chance(a))
        return backtrack(a, evidence->moved, character->level);
    const double most = character->quiet ? QUIET_OVERSHOOT : OVERSHOOT;
    const bool past = !character->exact && evidence->slope > -most * evidence->model_slope &&
                      dispersion_is_refuted(&a->dispersion, uphill);
    const bool across =
        uphill > 0 && character->turned && character->saturated && a->session.saturated;
    return (past || across) && backtrack(a, evidence->moved, 0);
}

/* Exact gradients are still so when they vanish, when the tail's steps stir them, and when their
 * function changes. Single rows can agree by chance, in a few members or in two whole gradients. */
static bool is_exact(const struct automatic *a, const struct character *character)
{
    const bool repeated = a->repeats.period > 0 && !character->lull;
    if (a->session.exact && (character->level == 0 || character->quiet || surge_of(a) > 0))
        return true;
    return a->epoch.rows > (double)a->epoch.gradients
               ? character->exact || (repeated && a->repeats.period > 1)
               : character->exact && repeated;
}

/* Where rows have little noise, their covariance is mostly that of the estimate's own misses, and
 * can be far from the curvature. Secants then do better, for as long as the steps are longer than a
 * standard error. */
static bool is_as_if_exact(const struct automatic *a, const struct evidence *evidence)
{
    const double step = a->session.secant.information / evidence->freedom;
    return (a->session.exact && step > 1) ||
           (evidence->character.quiet && evidence->rows > evidence->gradients &&
            evidence->whole > MISFIT * evidence->freedom && step > TELLING_STEP &&
            (double)a->sample.size > RICH_SAMPLE * evidence->freedom);
}

/* The fresh gradients judge the point, the experts and the prior. */
static struct evidence end_epoch(struct automatic *a)
{
    const double dispersion = a->dispersion.value;
    const double rate = dispersion > 0 ? 1 / dispersion / sqrt(a->memory.inflation) : 0;
    active_judge(&a->active, a->epoch.rows, (double)a->epoch.gradients, dispersion, rate);
    tail_judge(&a->tail, rate);
    evidence_add_secant(&a->active, a->epoch.rows, dispersion, &a->session.secant);
    a->session.steps.slope += a->tail.steps.slope;
    a->session.steps.squares += a->tail.steps.squares;
    struct evidence evidence =
        evidence_weigh(&a->active, dispersion, a->memory.inflation, a->noisy_step > a->step / 2);
    evidence.character.exact = is_exact(a, &evidence.character) || is_as_if_exact(a, &evidence);
    return evidence;
}

/* Whether the gradients already show that the steps are too short. */
static bool is_too_timid(const struct automatic *a, const struct evidence *evidence)
{
    const struct secant secant = a->session.secant;
    const double inflation = a->memory.inflation;
    const double error = inflation * sqrt(secant.information * evidence_noise(evidence, inflation));
    return dispersion_is_refuted(&a->dispersion, secant.gain / error);
}

/* After each fresh gradient: goes on, or takes the step back, or ends the epoch, or the session. */
static void advance(struct automatic *a, struct sparse gradient)
{
    const double length = session_length(a), surge = surge_of(a);
    mark_half(a, length);
    if ((surge > 0 && (clear_culprit(a, gradient, surge) || backtrack_from_outliers(a, surge))) ||
        !epoch_is_over(a, length))
        return;
    const bool untried = a->active.fresh.gradients == 0;
    const struct evidence evidence = end_epoch(a);
    if (untried && backtrack_from_evidence(a, &evidence))
        return;
    if (surge == 0)
        clipping_count(&a->clipping, (double)a->epoch.outliers / (double)a->epoch.gradients,
                       a->epoch.rows / (double)a->step);
    const bool surprised =
        surge > 0 || is_too_timid(a, &evidence) || memory_is_contradicted(&a->memory, &evidence);
    if (a->session.rows >= length || (surprised && work_is_affordable(&a->work)))
        closing_run(a, &evidence, surge);
    session_begin_epoch(a);
}

void session_learn(struct automatic *a, const struct learner_gradient *gradient)
{
    /* The step at which its point was read. */
    const uint64_t read = gradient->lag < a->step ? a->step - gradient->lag : 0;
    const size_t age = trail_find(&a->active.trail, read);
    const struct past_epoch *taken = a->active.trail.epoch + age;
    const bool forgotten = read < taken->start && read < a->session.last_start;
    health_gradient(&a->health, forgotten || read < a->step / 2);
    work_earn(&a->work, gradient->size);
    a->step += gradient->count;
    a->ignored += forgotten;
    if (forgotten || taken->weight == 0)
        return;

    const struct sparse values = {gradient->size, gradient->slot, gradient->value};
    if (a->dispersion.value == 0)
        allow_for_rounding(a, values);
    add_gradient(a, values, (double)gradient->count, gradient->curvature, age);
    a->path.curvature += gradient->curvature * a->memory.unit;
    a->epoch.lag = gradient->lag > a->epoch.lag ? gradient->lag : a->epoch.lag;
    if (age > 0 || a->epoch.gradients == 0)
        return;
    if (a->dispersion.value == 0 && a->active.size == 0)
        seat_first_members(a);
    else
        advance(a, values);
}
