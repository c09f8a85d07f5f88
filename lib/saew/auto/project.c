/* The sparse projection. The average point is projected, in the metric of the curvature, on the
 * coordinates that were chosen, and corrected there by the average gradient. One that may not
 * matter gets only its chance's share of its value. */
#include "state.h"

/* A starting value weighs as much as this many examples. */
static const double START_EXAMPLES = 250;

/* A member whose maturity is within this of a dense one's gets no ridge, so that rounding adds
 * none. */
static const double AS_MATURE = 1.001;

/* The leaning counts only where all members are frequent: a rare one's pull stays by design. */
static const double FREQUENT_POWER = 20;

/* The block's part of the work, in standard errors. */
struct solution {
    bool in[WHITENED];
    double correction[WHITENED];
    double squared_length;
    double maturity; /* of the least mature member */
};

/* The maturity of a coordinate that is in every round. */
static double full_maturity(const struct stream *stream)
{
    return remembered(stream) / (remembered(stream) + stream->noise.kurtosis * stream->count);
}

static void correct_block(struct automatic *a, struct solution *solution)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct evidence *evidence = a->evidence.bytes;
    const struct whitening *block = &a->whitening;
    const double full = full_maturity(&a->stream);
    double pull[WHITENED];
    double ridge[WHITENED];
    solution->maturity = 1;
    for (size_t m = 0; m < block->size; m++) {
        const size_t i = block->member[m];
        const double maturity = greater(candidates_maturity(a, i), 1 / VAST);
        solution->in[m] = evidence[i].belief > 0 && !(candidates[i].roles & REDUNDANT);
        pull[m] = evidence[i].pull;
        ridge[m] = greater(full / maturity - AS_MATURE, 0);
        if (solution->in[m])
            solution->maturity = lesser(solution->maturity, maturity);
    }
    solution->squared_length =
        solve_subset(block, solution->in, ridge, pull, solution->correction, a->algebra.bytes);
}

static void project_block(struct automatic *a, struct solution *solution, double step)
{
    const struct whitening *block = &a->whitening;
    struct evidence *evidence = a->evidence.bytes;
    double x[WHITENED];
    double right[WHITENED];
    for (size_t m = 0; m < block->size; m++)
        x[m] = evidence[block->member[m]].mean;
    solve_product(block, x, right);
    for (size_t m = 0; m < block->size; m++)
        right[m] += block->carried[m];
    solve_subset(block, solution->in, NULL, right, x, a->algebra.bytes);

    /* The sure members make up, as far as they can, for what the doubtful ones give away. */
    for (size_t m = 0; m < block->size; m++) {
        struct evidence *e = &evidence[block->member[m]];
        e->value = x[m] + step * solution->correction[m];
        x[m] = (1 - e->belief) * e->value;
        solution->in[m] = solution->in[m] && e->belief == 1;
    }
    solve_product(block, x, right);
    solve_subset(block, solution->in, NULL, right, x, a->algebra.bytes);
    for (size_t m = 0; m < block->size; m++)
        evidence[block->member[m]].value += x[m];
}

/* From standard errors to the coordinate's own unit. */
static double final_value(const struct automatic *a, size_t i)
{
    const struct candidate *candidate = (const struct candidate *)a->candidates.bytes + i;
    const struct evidence *e = (const struct evidence *)a->evidence.bytes + i;
    const struct coordinate *c = coordinate_of(a, i);
    if (e->belief == 0)
        return 0;
    double value = e->belief * e->value / e->unit;
    if (candidate->roles & STARTED) {
        const double examples = c->weight / a->stream.memory.weight;
        value += (c->centre - value) * START_EXAMPLES / (START_EXAMPLES + examples);
    }
    return isfinite(value) ? value : c->centre;
}

struct correction project(struct automatic *a)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct stream *stream = &a->stream;
    struct evidence *evidence = a->evidence.bytes;
    struct solution solution = {0};
    correct_block(a, &solution);

    double squared_length = solution.squared_length;
    for (size_t i = 0; i < a->candidate_count; i++)
        if (evidence[i].belief > 0 && !(candidates[i].roles & IN_BLOCK))
            squared_length += evidence[i].pull * evidence[i].pull;
    const double spikes = greater(stream->noise.kurtosis / NORMAL_KURTOSIS, 1);
    const double wanted = squared_length * spikes / remembered(stream);
    const double step = wanted > stream->heat.daring ? sqrt(stream->heat.daring / wanted) : 1;

    /* Outside the block, correlated coordinates would each claim the whole of what they share. */
    for (size_t i = 0; i < a->candidate_count; i++) {
        const double share = step * candidates_maturity(a, i) / stream->heat.coupling;
        evidence[i].value = evidence[i].mean + share * evidence[i].pull;
    }
    project_block(a, &solution, step * full_maturity(stream));
    for (size_t i = 0; i < a->candidate_count; i++)
        evidence[i].value = final_value(a, i);
    return (struct correction){
        .dared = lesser(wanted, stream->heat.daring),
        .leaning = solution.squared_length * pow(solution.maturity, FREQUENT_POWER),
    };
}
