/* SAEW with the schedules of Gaillard and Wintenberger, `fixed` and `confidence`.
 *
 * A session runs a fresh BOA in a ball. At its end the session's average point is projected on its
 * d0 largest coordinates, and that is the centre of the next, smaller ball. The two schedules
 * differ in when a session ends and which average they publish. docs/schedules.md has the formulas.
 */
#include "saew/paper.h"

#include <stdlib.h>

#include "saew/corners.h"
#include "saew/projection.h"

/* Far below any error that doubles can show, and far above where regrets underflow. */
static const double SMALLEST_RADIUS = 1e-100;

struct paper {
    struct learner base;
    bool confidence;
    size_t max_nonzero;
    struct constants constants;
    struct corners ball;
    struct block chosen; /* the slots of a projection; its values are in the ball's scratch space */

    uint64_t kept;
    uint64_t session;
    uint64_t elapsed;     /* examples since the session began */
    uint64_t learned;     /* those of them that counted */
    uint64_t best_length; /* `fixed`: examples in the average behind the estimate */
    uint64_t ignored;
    double squares;    /* `confidence`: the session's sum of |g|_inf^2 */
    double largest;    /* `confidence`: the largest |g|_inf of one example */
    double best_bound; /* `confidence`: the least eps so far */
};

static double average(const struct paper *paper, const struct coordinate *coordinate)
{
    return coordinate->centre + coordinate->offset_sum / (double)paper->learned;
}

/* Projects the session's average, or else the best one so far. */
static struct sparse projected(struct paper *paper, bool of_session)
{
    const struct coordinate *coordinate = corners_coordinates(&paper->ball);
    uint32_t *slot = paper->chosen.bytes;
    double *value = paper->ball.scratch.bytes;
    size_t size = 0;
    for (uint64_t kept = 0; kept <= 1; kept++) {
        for (uint32_t j = 0; j < paper->ball.used; j++) {
            const double mean = of_session ? average(paper, &coordinate[j]) : coordinate[j].best;
            if (coordinate[j].kept == kept && mean != 0) {
                slot[size] = j;
                value[size++] = mean;
            }
        }
        if (!kept && paper->max_nonzero)
            size = keep_largest(slot, value, size, paper->max_nonzero);
    }
    return (struct sparse){size, slot, value};
}

static void publish_average(struct paper *paper)
{
    struct coordinate *coordinate = corners_coordinates(&paper->ball);
    for (size_t j = 0; j < paper->ball.used; j++)
        coordinate[j].best = average(paper, &coordinate[j]);
    paper->best_length = paper->learned;
}

static double session_radius(const struct paper *paper, uint64_t session)
{
    const double halvings = paper->confidence ? (double)session / 2 : (double)session;
    return fmax(paper->constants.radius * exp2(-halvings), SMALLEST_RADIUS);
}

static void next_session(struct paper *paper)
{
    const struct sparse centre = projected(paper, true);
    struct coordinate *coordinate = corners_coordinates(&paper->ball);
    for (size_t j = 0; j < paper->ball.used; j++)
        coordinate[j].centre = 0;
    for (size_t i = 0; i < centre.size; i++)
        coordinate[centre.slot[i]].centre = centre.value[i];
    corners_restart(&paper->ball, session_radius(paper, ++paper->session));
    paper->elapsed = paper->learned = 0;
    paper->squares = 0;
}

/* d, but at least 2, so that its logarithm is not 0. */
static double dimension(const struct paper *paper)
{
    return fmax((double)paper->ball.dimension, 2);
}

/* d0, with the kept coordinates. */
static double sparsity(const struct paper *paper)
{
    const double all = fmax((double)paper->ball.dimension, 1);
    return paper->max_nonzero ? (double)(paper->max_nonzero + paper->kept) : all;
}

/* C d0^r ln(d) / (alpha^2 U_i^(2(r - 1))), in logarithms since the parts may overflow. */
static double fixed_length(const struct paper *paper)
{
    const struct constants *given = &paper->constants;
    return exp(log(given->length_factor) + given->exponent * log(sparsity(paper)) +
               log(log(dimension(paper))) - 2 * log(given->alpha) -
               2 * (given->exponent - 1) * log(paper->ball.radius));
}

static void fixed_step(struct paper *paper)
{
    const bool ends = (double)paper->learned >= fixed_length(paper);
    if (ends || paper->learned >= paper->best_length)
        publish_average(paper);
    if (ends)
        next_session(paper);
}

/* eps: with probability 1 - delta, the projected average is within this of the truth in l1. */
static double confidence_bound(const struct paper *paper)
{
    const struct constants *given = &paper->constants;
    const double steps = (double)paper->learned;
    const double log_corners = log(2 * dimension(paper));
    const double level =
        log(1 + log(steps / 2) / 2) - log(given->delta) + 2 * log((double)paper->session + 2);
    const double bound = given->gradient_bound > 0 ? given->gradient_bound : paper->largest;
    const double regret = (sqrt(log_corners) + sqrt(2 * level)) * sqrt(paper->squares) +
                          (log_corners + 0.5 + level) * bound;
    return 2 * sqrt(2 * sparsity(paper) * paper->ball.radius * regret / (given->alpha * steps));
}

static void confidence_step(struct paper *paper, const struct learner_gradient *gradient)
{
    double norm = 0;
    for (size_t i = 0; i < gradient->size; i++)
        norm = fabs(gradient->value[i]) > norm ? fabs(gradient->value[i]) : norm;
    paper->squares += norm * norm;
    paper->largest = fmax(paper->largest, norm / (double)gradient->count);
    if (paper->largest == 0)
        return; /* gradients of zero say nothing of the scale, and would give a bound of zero */
    const double bound = confidence_bound(paper);
    if (bound < paper->best_bound) {
        paper->best_bound = bound;
        publish_average(paper);
    }
    if (bound <= session_radius(paper, paper->session + 1))
        next_session(paper);
}

static void paper_update(struct learner *learner, const struct learner_gradient *gradient)
{
    struct paper *paper = (struct paper *)learner;
    const bool from_another_ball = gradient->lag > paper->elapsed;
    paper->elapsed += gradient->count;
    if (from_another_ball) {
        paper->ignored++;
        return;
    }
    const double count = (double)gradient->count;
    corners_update(&paper->ball, gradient, sqrt(count / (count + (double)gradient->lag)));
    paper->learned += gradient->count;
    if (paper->confidence)
        confidence_step(paper, gradient);
    else
        fixed_step(paper);
}

static void paper_free(struct learner *learner)
{
    struct paper *paper = (struct paper *)learner;
    corners_free(&paper->ball);
    block_free(&paper->chosen);
    free(paper);
}

static bool paper_reserve(struct learner *learner, size_t slots, size_t widest)
{
    struct paper *paper = (struct paper *)learner;
    (void)widest;
    return corners_reserve(&paper->ball, slots) &&
           block_reserve(&paper->chosen, slots, sizeof(uint32_t));
}

static void paper_keep(struct learner *learner, uint32_t slot)
{
    struct paper *paper = (struct paper *)learner;
    struct coordinate *coordinate = corners_use(&paper->ball, slot);
    paper->kept += !coordinate->kept;
    coordinate->kept = 1;
}

static void paper_start(struct learner *learner, uint32_t slot, double value)
{
    struct coordinate *coordinate = corners_use(&((struct paper *)learner)->ball, slot);
    coordinate->centre = coordinate->best = value;
}

static void paper_free_slot(struct learner *learner, uint32_t slot)
{
    const struct corners *ball = &((struct paper *)learner)->ball;
    if (slot < ball->used)
        corners_coordinates(ball)[slot] =
            (struct coordinate){.plus = ball->untouched, .minus = ball->untouched};
}

/* Every update walks all the coordinates in order, so there is nothing to fetch ahead. */
static void paper_prefetch(const struct learner *learner, const uint32_t *slot, size_t size)
{
    (void)learner;
    (void)slot;
    (void)size;
}

static void paper_point(const struct learner *learner, const uint32_t *slot, size_t size,
                        double *point)
{
    const struct coordinate *all = corners_coordinates(&((const struct paper *)learner)->ball);
    for (size_t i = 0; i < size; i++) {
        const struct coordinate *coordinate = &all[slot ? slot[i] : i];
        point[i] = coordinate->centre + coordinate->offset;
    }
}

static struct sparse paper_estimate(struct learner *learner)
{
    return projected((struct paper *)learner, false);
}

static struct learner_status paper_status(const struct learner *learner)
{
    const struct paper *paper = (const struct paper *)learner;
    const size_t slot_bytes = sizeof(struct coordinate) + 2 * sizeof(double) + sizeof(uint32_t);
    return (struct learner_status){.session = paper->session,
                                   .radius = paper->ball.radius,
                                   .error_bound =
                                       isfinite(paper->best_bound) ? paper->best_bound : 0,
                                   .ignored = paper->ignored,
                                   .memory = sizeof *paper + paper->ball.used * slot_bytes};
}

static void paper_transfer(struct learner *learner, struct archive *archive)
{
    struct paper *paper = (struct paper *)learner;
    uint64_t used = paper->ball.used;
    uint64_t *counts[] = {&used,           &paper->kept,        &paper->session, &paper->elapsed,
                          &paper->learned, &paper->best_length, &paper->ignored};
    double *reals[] = {&paper->squares, &paper->largest, &paper->best_bound, &paper->ball.radius};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        archive_u64(archive, counts[i], 1);
    for (size_t i = 0; i < sizeof reals / sizeof *reals; i++)
        archive_f64(archive, reals[i], 1);
    archive_bytes(archive, &paper->ball.untouched, sizeof paper->ball.untouched);
    if (!archive_require(archive, used >= paper->ball.used && used <= paper->ball.reserved,
                         "the learner's coordinates are not the model's"))
        return;
    if (used)
        corners_use(&paper->ball, (uint32_t)used - 1);
    archive_bytes(archive, paper->ball.coordinate.bytes, used * sizeof(struct coordinate));
}

/* The session's sum of the coordinate's squared gradients, times the squared radius. */
static double squares_of(const struct paper *paper, size_t slot)
{
    if (slot >= paper->ball.used)
        return 0;
    const struct coordinate *own = corners_coordinates(&paper->ball) + slot;
    return fmax((own->plus.variance + own->minus.variance) / 2 - paper->ball.untouched.variance, 0);
}

/* These schedules know no curvature, and so no errors. A spread is about 0, not about the mean. */
static bool assess(const struct learner *learner, struct sparse weights, bool intercept,
                   struct assessment *assessment)
{
    const struct paper *paper = (const struct paper *)learner;
    const double unit = intercept ? squares_of(paper, 0) : 1;
    for (size_t i = 0; unit > 0 && i < weights.size; i++)
        assessment[i].spread = sqrt(squares_of(paper, weights.slot[i] + intercept) / unit);
    return true;
}

static const struct learner_ops PAPER_OPS = {
    .layout = PAPER_LAYOUT,
    .free = paper_free,
    .reserve = paper_reserve,
    .keep = paper_keep,
    .start = paper_start,
    .free_slot = paper_free_slot,
    .prefetch = paper_prefetch,
    .point = paper_point,
    .update = paper_update,
    .estimate = paper_estimate,
    .status = paper_status,
    .assess = assess,
    .transfer = paper_transfer,
};

static struct learner *paper_new(bool confidence, size_t max_nonzero,
                                 const struct constants *constants)
{
    struct paper *paper = malloc(sizeof *paper);
    if (!paper)
        return NULL;
    *paper = (struct paper){
        .base.ops = &PAPER_OPS,
        .confidence = confidence,
        .max_nonzero = max_nonzero,
        .constants = *constants,
        .ball = {.dimension = constants->dimension, .radius = constants->radius},
        .best_bound = INFINITY,
    };
    return &paper->base;
}

struct learner *fixed_new(size_t max_nonzero, const struct constants *constants)
{
    return paper_new(false, max_nonzero, constants);
}

struct learner *confidence_new(size_t max_nonzero, const struct constants *constants)
{
    return paper_new(true, max_nonzero, constants);
}
