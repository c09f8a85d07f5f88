/* The sparse projection. The average point is corrected by the average gradient, and then
 * projected, in the metric of the curvature, on the coordinates that are worth their price. */
#include <stdlib.h>

#include "state.h"

/* A starting value weighs as much as this many examples, and is judged after four times as many. */
static const double START_EXAMPLES = 250;

static int by_worth(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    if (a->worth != b->worth)
        return a->worth > b->worth ? -1 : 1;
    return (a->at > b->at) - (a->at < b->at);
}

static void sift(struct ranked *heap, size_t at, size_t count)
{
    const struct ranked moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && by_worth(&heap[child + 1], &heap[child]) > 0;
        if (by_worth(&heap[child], &moving) <= 0)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

/* The most worthy first. A heap sort, because qsort may allocate and an estimate may not. */
void ranking_sort(struct ranked *ranking, size_t count)
{
    for (size_t at = count / 2; at-- > 0;)
        sift(ranking, at, count);
    while (count-- > 1) {
        const struct ranked least = ranking[0];
        ranking[0] = ranking[count];
        ranking[count] = least;
        sift(ranking, 0, count);
    }
}

/* The chi-squared at which the k-th of d coordinates is as likely to matter as not: the odds
 * against any one, and the cost of stating a value as large as `typical` says the others are. */
static double price_of(double k, double d, double typical)
{
    const double odds = 2 * log(fmax(d / k, 1));
    return odds + 1 + 0.7 * log1p(fmin(typical, 1000));
}

static double start_share(const struct automatic *a, size_t candidate)
{
    const double examples = coordinate_of(a, candidate)->weight / a->stream.weight;
    return START_EXAMPLES / (START_EXAMPLES + examples);
}

static double maturity(const struct automatic *a, size_t candidate)
{
    const struct stream *stream = &a->stream;
    const double weight = coordinate_of(a, candidate)->weight;
    return weight / (weight + 1 * stream->kurtosis * stream->count * stream->weight);
}

static void appraise(struct automatic *a, double *right)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct whitening *block = &a->whitening;
    struct evidence *evidence = a->evidence.bytes;
    for (size_t i = 0; i < a->candidate_count; i++) {
        const double score = evidence[i].mean + evidence[i].pull;
        evidence[i].worth = score * score * maturity(a, i);
    }

    double column[WHITENED];
    bool forced[WHITENED];
    for (size_t m = 0; m < block->size; m++) {
        column[m] = evidence[block->member[m]].mean;
        forced[m] = candidates[block->member[m]].roles & (KEPT | STARTED);
    }
    solve_product(block, column, right);
    for (size_t m = 0; m < block->size; m++)
        right[m] += evidence[block->member[m]].pull;
    solve_worths(block, forced, right, column, a->algebra.bytes);
    for (size_t m = 0; m < block->size; m++)
        evidence[block->member[m]].worth = column[m];
}

/* Takes the leading run of the ranking whose worth exceeds its price by the most. */
static double choose(struct automatic *a, double strictness)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct stream *stream = &a->stream;
    struct evidence *evidence = a->evidence.bytes;
    struct ranked *ranking = a->ranking.bytes;

    /* Fading leaves the sums with less variance than their energy says. */
    const double variance = stream->spread / stream->memory / stream->weight;
    size_t count = 0;
    size_t started = 0;
    for (uint32_t i = 0; i < a->candidate_count; i++) {
        struct evidence *e = &evidence[i];
        e->worth /= fmax(variance, 0.5);
        e->chosen = candidates[i].roles & KEPT;
        if (!e->chosen && candidates[i].roles & STARTED && started < a->max_nonzero) {
            e->chosen = true;
            started++;
        }
        if (!e->chosen && e->worth > 1)
            ranking[count++] = (struct ranked){e->worth, i};
    }
    ranking_sort(ranking, count);

    size_t best = 0;
    double surplus = 0;
    double best_surplus = 0;
    for (size_t k = 0; k < count && started + k < a->max_nonzero; k++) {
        const double price = price_of((double)k + 1, a->ball.seen, ranking[k / 2].worth);
        surplus += fmin(ranking[k].worth, 1e6) -
                   strictness * price * (1 + 4 * (double)k * stream->weight / stream->memory);
        if (surplus > best_surplus) {
            best_surplus = surplus;
            best = k + 1;
        }
    }
    const double price =
        price_of((double)best + 1, a->ball.seen, best ? ranking[best / 2].worth : 0);
    const double dear =
        strictness * price * (1 + 4 * (double)best * stream->weight / stream->memory);
    for (size_t k = 0; k < count && started + k < a->max_nonzero; k++) {
        const double belief = 1 / (1 + exp((dear - ranking[k].worth) / 2));
        if (belief < (best ? 0.15 : 0.5))
            break;
        evidence[ranking[k].at].chosen = true;
        evidence[ranking[k].at].doubt = belief < 0.99 ? 1 - belief : 0;
    }
    return price;
}

double project(struct automatic *a, double strictness)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct whitening *block = &a->whitening;
    struct evidence *evidence = a->evidence.bytes;
    double right[WHITENED];
    appraise(a, right);
    const double price = choose(a, strictness);

    double solution[WHITENED];
    double pull[WHITENED];
    bool in[WHITENED];
    for (size_t m = 0; m < block->size; m++) {
        in[m] = evidence[block->member[m]].chosen;
        pull[m] = evidence[block->member[m]].pull;
    }
    double distance = solve_subset(block, in, pull, solution, a->algebra.bytes);
    for (size_t i = 0; i < a->candidate_count; i++)
        if (evidence[i].chosen && !(candidates[i].roles & IN_BLOCK))
            distance += evidence[i].pull * evidence[i].pull;
    const double allowed =
        a->stream.daring * a->stream.memory / a->stream.weight / fmax(a->stream.kurtosis / 3, 1);
    if (strictness < 1)
        a->stream.leaning = distance;
    if (strictness < 1)
        a->stream.dared = a->stream.daring * fmin(distance / allowed, 1);
    const double step =
        (distance > allowed ? sqrt(allowed / distance) : 1) / (1 + 0.3 / sqrt(a->stream.certainty));
    for (size_t m = 0; m < block->size; m++)
        right[m] -= pull[m];
    double newton[WHITENED];
    double rarest = 1;
    for (size_t m = 0; m < block->size; m++) {
        newton[m] = solution[m];
        if (in[m])
            rarest = fmin(rarest, maturity(a, block->member[m]));
    }
    for (size_t i = 0; i < a->candidate_count; i++)
        evidence[i].value = evidence[i].mean +
                            step * evidence[i].pull * maturity(a, i) / pow(a->stream.coupling, 1);
    solve_subset(block, in, right, solution, a->algebra.bytes);
    for (size_t m = 0; m < block->size; m++)
        evidence[block->member[m]].value = solution[m] + step * rarest * newton[m];

    for (size_t m = 0; m < block->size; m++) {
        struct evidence *e = &evidence[block->member[m]];
        newton[m] = e->doubt * e->value;
        in[m] = e->chosen && e->doubt == 0;
    }
    solve_product(block, newton, right);
    solve_subset(block, in, right, solution, a->algebra.bytes);
    for (size_t m = 0; m < block->size; m++)
        evidence[block->member[m]].value += solution[m];

    for (size_t i = 0; i < a->candidate_count; i++) {
        struct evidence *e = &evidence[i];
        e->value *= 1 - e->doubt;
        const double centre = coordinate_of(a, i)->centre;
        e->value = e->unit > 0 ? e->value / e->unit : centre;
        if (candidates[i].roles & STARTED)
            e->value += start_share(a, i) * (centre - e->value);
        if (!isfinite(e->value))
            e->value = centre;
        if (!e->chosen)
            e->value = 0;
    }
    return price;
}
