/* How much the past counts. It fades a little with each session, more as the noise falls, and a lot
 * when a session contradicts it. Forgetting raises the weight of what is to come. */
#include "state.h"

/* An example's weight grows as this power of its position. Early points lie far from the optimum,
 * where a quadratic is a poor model of the risk. The price is 4% more variance. */
static const double FADING = 0.25;

/* Weights beyond this start afresh, long before their squares could overflow. */
static const double HEAVIEST = 1e30;

/* A coordinate needs this many rounds in the session to have a say on drift. */
static const double ROUNDS_TO_OBJECT = 4;

void memory_forget(struct automatic *a, double factor)
{
    struct stream *stream = &a->stream;
    const double least =
        fmax(8 * stream->count + 2 * stream->lag, 30) * stream->weight / stream->memory;
    stream->weight /= fmax(factor, fmin(least, 1));
}

/* Scales the candidates' sums and drops those of all others. */
static void new_era(struct automatic *a, double factor)
{
    for (size_t i = 0; i < a->candidate_count; i++) {
        struct coordinate *c = coordinate_of(a, i);
        c->gradient *= factor;
        c->energy *= factor;
        c->point *= factor;
        c->weight *= factor;
    }
    a->ball.era = a->ball.session + 1;
    a->stream.memory *= factor;
    a->stream.spread *= factor * factor;
    sample_clear(&a->sample);
}

void memory_erase(struct automatic *a)
{
    new_era(a, 0);
}

/* How far the session alone puts the optimum from the centre, as a chi-squared over the support. */
static double disagreement(struct automatic *a, double *freedom)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct stream *stream = &a->stream;
    const struct whitening *block = &a->whitening;
    struct evidence *evidence = a->evidence.bytes;
    double sum = 0;
    *freedom = 0;
    for (size_t i = 0; i < a->candidate_count; i++) {
        const struct coordinate *c = coordinate_of(a, i);
        const struct candidate *opening = &candidates[i];
        const double weight = c->weight - opening->weight;
        struct evidence *e = &evidence[i];
        *e = (struct evidence){0};
        if (!(weight >= ROUNDS_TO_OBJECT * stream->count * stream->weight && c->energy > 0))
            continue;
        /* The centre's own error adds to the session's. */
        const double past = sqrt(opening->weight / c->weight);
        const double root = sqrt(c->energy * weight / c->weight) / energy_unit(stream);
        e->mean =
            past * ((c->point - opening->point) / weight - c->centre) * root / stream->temperature;
        e->pull = past * (opening->gradient - c->gradient) / stream->weight / root;
        e->chosen = opening->roles & SUPPORTED;
        *freedom += e->chosen;
        if (e->chosen && !(opening->roles & IN_BLOCK))
            sum += (e->mean + e->pull) * (e->mean + e->pull);
    }

    double mean[WHITENED];
    double right[WHITENED];
    bool in[WHITENED];
    for (size_t m = 0; m < block->size; m++) {
        mean[m] = evidence[block->member[m]].mean;
        in[m] = evidence[block->member[m]].chosen;
    }
    solve_product(block, mean, right);
    for (size_t m = 0; m < block->size; m++)
        right[m] += evidence[block->member[m]].pull;
    return sum + solve_subset(block, in, right, mean, a->algebra.bytes);
}

bool memory_follow_drift(struct automatic *a, double level)
{
    struct stream *stream = &a->stream;
    double freedom = 0;
    const double distance = disagreement(a, &freedom) / fmax(level, 1);
    const double doubt = 1 + 4 / stream->certainty;
    const double limit = doubt * 1.5 * (freedom + 4 * sqrt(2 * freedom) + 10);
    const double wander =
        0.5 * a->session.boldness * a->session.examples * stream->weight / stream->memory;
    if (!(distance > limit) || a->session.cost > 2 * wander * fmax(level, 1))
        return false;

    /* The candidates keep the whole of this session, which is the best guide there is. */
    const double factor = fmax(pow((freedom + 3) / distance, 1.5), 1e-4);
    const struct candidate *candidates = a->candidates.bytes;
    const double boost = 1 / factor - 1;
    for (size_t i = 0; i < a->candidate_count; i++) {
        struct coordinate *c = coordinate_of(a, i);
        if (c->weight < candidates[i].weight || c->energy < candidates[i].energy)
            continue;
        c->gradient += boost * (c->gradient - candidates[i].gradient);
        c->energy += boost * (c->energy - candidates[i].energy);
        c->point += boost * (c->point - candidates[i].point);
        c->weight += boost * (c->weight - candidates[i].weight);
    }
    const double recent = a->session.examples * stream->weight;
    stream->memory += boost * recent;
    stream->spread +=
        (1 / (factor * factor) - 1) * a->session.level * stream->weight * stream->weight;
    memory_forget(a, factor);
    stream->debt = fmax((1 + stream->debt) * factor - 1, 0);
    stream->restarts++;
    return true;
}

void memory_age(struct automatic *a, double level)
{
    struct stream *stream = &a->stream;
    const double share = fmin(a->session.examples * stream->weight / stream->memory, 0.5);
    const double fading = pow(1 - share, FADING);

    /* Weighing by inverse variance: what was gathered under more noise counts for less. That
     * leaves the variance of the sums as it was. */
    const double debt = 1 + stream->debt;
    const double calmer = debt > 2 ? level * pow(debt / 2, -0.3) : level;
    stream->debt = fmax(debt * calmer * fading - 1, 0);
    stream->level = fmin(fmax(stream->level * level, 1e-100), 1e100);
    stream->recent /= level;
    stream->spread /= level;
    memory_forget(a, fading * calmer);
    if (stream->weight > HEAVIEST) {
        new_era(a, 1 / stream->weight);
        stream->weight = 1;
    }
}
