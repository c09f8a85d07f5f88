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
        fmax(4 * stream->count + 2 * stream->lag, 30) * stream->weight / stream->memory;
    stream->weight /= factor < 1 ? fmax(factor, fmin(least, 1)) : factor;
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
    a->stream.rounds = 0;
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
        e->pull = past * (opening->gradient - c->gradient) * stream->units / stream->weight / root;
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
    const double limit = 1.5 * (freedom + 4 * sqrt(2 * freedom) + 10);
    if (!(distance > limit))
        return false;

    /* The candidates keep the whole of this session, which is the best guide there is. */
    const double factor = fmax(pow((freedom + 3) / distance, 1.5), 1e-4);
    const struct candidate *candidates = a->candidates.bytes;
    const double recent = fmin(a->session.examples * stream->weight, stream->memory);
    const double left = (factor * (stream->memory - recent) + recent) / stream->memory;
    const double past = factor / left;
    const double fresh = 1 / left;
    for (size_t i = 0; i < a->candidate_count; i++) {
        struct coordinate *c = coordinate_of(a, i);
        const struct candidate *opening = &candidates[i];
        if (c->weight <= opening->weight)
            continue;
        const double scale = c->energy / c->weight;
        c->gradient = past * opening->gradient + fresh * (c->gradient - opening->gradient);
        c->point = past * opening->point + fresh * (c->point - opening->point);
        c->weight = past * opening->weight + fresh * (c->weight - opening->weight);
        c->energy = scale * c->weight;
    }
    const double spread = fmin(a->session.level * stream->weight * stream->weight, stream->spread);
    stream->spread = past * past * (stream->spread - spread) + fresh * fresh * spread;
    memory_forget(a, left);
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
    const double debt = stream->memory / stream->weight / stream->age;
    const double calmer = debt > 1 ? level * pow(debt, -0.3) : level;
    stream->level = fmin(fmax(stream->level * level, 1e-100), 1e100);
    stream->recent /= level;
    stream->spread /= level;
    memory_forget(a, fading * calmer);
    if (stream->weight > HEAVIEST) {
        new_era(a, 1 / stream->weight);
        stream->weight = 1;
    }
}
