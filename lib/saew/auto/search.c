/* Finds the temperature's order of magnitude, whatever the units of the problem.
 *
 * No gradient tells it until the points move far enough to feel the curvature. In a ball that is
 * too small, gradients point back to the centre no more often than away from it. In one that is
 * large enough, they mostly point back. A sequential test decides between the two, and the ball
 * grows or shrinks until the answer changes. */
#include "state.h"

/* The first temperature, in units of the squared gradient or of 1, whichever is less. Those are the
 * units of a squared loss and of a log loss, and too small a ball does no harm. */
static const double FIRST_GUESS = 1e-2;

static const double STRIDE = 6;

/* Shrinking takes double strides, and ends after this many, as it would never end at an exact
 * optimum. For a quadratic, too large a ball measures the temperature as well as any. */
static const double MOST_DESCENTS = 4;

/* A vote is the round's signed size. Its mean is 0 in a small ball and about 0.8 in a large one. A
 * gradient that points back counts even if small, as those above a high quantile are. */
static const double LARGEST_VOTE = 2;
static const double LEAST_VOTE = 0.7;
static const double DIVIDE = 0.4;

/* Calling a ball too small by mistake costs one more stride. The opposite mistake ends the search,
 * and so needs far more evidence. */
static const double TOO_SMALL = -0.9;
static const double LARGE_ENOUGH = 7;

/* From here on the point is likely to be a poor one, and nothing is learned at it. */
static const double SUSPECT = 1;

/* A gradient that all but vanishes has felt the curvature too, and beyond doubt at the square. */
static const double VANISHED = 1e-4;

/* A batch shows the curvature by its change from the average gradient, before any overshoot. That
 * vote must beat this many standard deviations, and twice the bias that comes from the point having
 * followed the average gradient's noise. */
static const double BATCH_MARGIN = 1.5;
static const double BIAS_MARGIN = 2;

/* Too low a result is mended within a few sessions; too high a one throws the centre far off. */
static const double CAUTION = 0.5;
static const double MOST_OF_TRIED = 0.2;
static const double LEAST_CURVATURE = 0.125; /* the true one, against what the result implies */
static const double FIRST_DARING = 0.05;

/* Stands in for a coordinate's price until the first projection. */
static const double FIRST_PRICE = 10;

/* What the search gathered counts for this much. */
static const double MEMORY_KEPT = 0.5;

void search_begin(struct automatic *a, const struct round *round, double count)
{
    double squares = 0;
    double touched = 0;
    for (size_t i = 0; i < round->size; i++) {
        squares += round->value[i] * round->value[i];
        touched += round->value[i] != 0;
    }
    const double temperature = FIRST_GUESS * between(1 / VAST, squares / touched / count, 1);
    a->stream.heat.temperature = temperature;
    a->ball.radius = temperature * a->stream.session.boldness * a->stream.session.reach;
}

void search_again(struct stream *stream)
{
    stream->heat.certainty = 0;
    stream->search.direction = 1;
}

static double batch_vote(struct automatic *a, struct measures *measures, double usual, double count)
{
    struct stream *stream = &a->stream;
    const double bias = a->ball.radius / stream->session.reach / remembered(stream);
    measures->lever_usual = lesser(usual + BIAS_MARGIN * bias, 0);
    const double work = measures->offset - count * measures->lever_usual;
    const double vote = work / sqrt(measures->offset_variance * stream->heat.coupling);
    if (vote < LARGEST_VOTE) {
        const double coupling =
            measures->offset_noise * measures->offset_noise / measures->offset_variance;
        stream->heat.coupling = greater((3 * stream->heat.coupling + coupling) / 4, 1);
    }
    return vote - BATCH_MARGIN;
}

/* Where gradients vanish whatever the point, as with labels that are mostly 0, that tells nothing.
 */
static double vanished_vote(struct search *search, double level)
{
    if (search->direction == 0)
        search->often_zero = 1;
    if (search->often_zero != 0)
        return 0;
    return level < VANISHED * VANISHED ? LARGE_ENOUGH + 1 : LARGEST_VOTE;
}

double search_vote(struct automatic *a, struct measures *measures, const struct verdict *verdict)
{
    struct stream *stream = &a->stream;
    const double usual = measures->lever_usual;
    measures->lever = measures->offset;
    measures->lever_noise = measures->offset_noise;
    measures->lever_usual = 0;
    if (measures->offset_noise == 0 || !(measures->offset_variance > 0))
        return 0;

    /* Such a row has no residual but the offset's own, and so shows the temperature exactly. */
    if (verdict->level < VANISHED && stream->search.often_zero != 0 && verdict->count == 1 &&
        stream->heat.curvature == 0 && measures->offset > 0) {
        stream->search.exact = measures->offset / verdict->level;
        return LARGEST_VOTE;
    }

    /* An outlier among the very first rounds makes all later ones look small. */
    const double level = verdict->level / lesser(stream->noise.recent, 1);
    if (level < VANISHED)
        return vanished_vote(&stream->search, level);
    const double expected = sqrt(measures->offset_variance * verdict->level);
    double vote = sqrt(level) * measures->offset / fabs(measures->offset_noise);
    double say = 1;
    if (verdict->count == 1) {
        /* A row on which the offset happens to have little effect says little. */
        say = lesser(fabs(measures->offset_noise) / expected, 1);
    } else {
        /* Only in the first search is the average gradient that of the centre. */
        if (stream->heat.curvature == 0)
            vote = greater(vote, batch_vote(a, measures, usual, verdict->count));
        /* Until the point holds still, a batch's noise includes the point's own move. */
        if (stream->search.evidence <= SUSPECT)
            measures->lever_noise = expected;
    }
    vote = vote > 0 ? between(LEAST_VOTE, vote, LARGEST_VOTE) : greater(vote, -LARGEST_VOTE);
    return say * (vote - DIVIDE);
}

/* A round whose coordinates are all at the centre cannot vote, and never would if it were held. */
bool search_holds_still(const struct search *search, const struct measures *measures, double vote)
{
    return search->evidence + vote > SUSPECT && measures->offset_variance > 0;
}

static void finish(struct stream *stream)
{
    const struct session *s = &stream->session;
    struct heat *heat = &stream->heat;
    const double measured = s->variance / greater(s->work, sqrt(s->variance));

    /* Where the gradient has died away, the secant is flatter than the start by the margin. */
    const double margin = greater(log(10 * VANISHED / stream->search.faintest) / 2, 1);
    double temperature = lesser(CAUTION * measured, MOST_OF_TRIED * heat->temperature) / margin;
    if (stream->search.exact > 0)
        temperature = CAUTION * stream->search.exact;
    *heat = (struct heat){
        .temperature = between(1 / VAST, temperature, VAST),
        .certainty = 1,
        .coupling = 1,
        .curvature_level = stream->noise.level,
        .daring = FIRST_DARING,
    };
    heat->curvature = LEAST_CURVATURE * stream->noise.level / heat->temperature;
    stream->search = (struct search){.faintest = 1, .often_zero = 1}; /* for any later search */
    stream->price = FIRST_PRICE;
    memory_forget(stream, MEMORY_KEPT);
}

static void turn(struct search *search, double direction)
{
    search->direction = direction;
    search->evidence = search->exact = 0;
    search->faintest = 1;
}

/* BOA's weights stay as they are, so that gradients in flight were taken in the same direction. */
static void grow(struct automatic *a)
{
    struct stream *stream = &a->stream;
    const struct session *s = &stream->session;
    if (stream->heat.temperature < VAST) {
        stream->heat.temperature *= STRIDE;
        a->ball.radius *= STRIDE;
    }
    turn(&stream->search, 1);
    stream->session = (struct session){.boldness = s->boldness, .reach = s->reach};
}

void search_go_on(struct automatic *a, double vote, double level)
{
    struct stream *stream = &a->stream;
    struct search *search = &stream->search;
    search->evidence += vote;
    if (search->often_zero == 0)
        search->faintest = lesser(search->faintest, level);
    if (search->evidence < TOO_SMALL)
        grow(a);
    if (search->evidence <= LARGE_ENOUGH) {
        if (!(a->ball.mass < VAST))
            session_open(a);
        return;
    }
    if (search->direction > 0 || search->exact > 0 || search->descents >= MOST_DESCENTS) {
        finish(stream);
    } else {
        memory_erase(a);
        stream->heat.temperature = greater(stream->heat.temperature / STRIDE / STRIDE, 1 / VAST);
        search->descents++;
        turn(search, -1);
    }
    session_open(a);
}
