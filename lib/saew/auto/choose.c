/* Decides which coordinates matter: those whose loss would cost the fit more than their price. */
#include "state.h"

/* The price is the chi-squared at which the k-th of d coordinates is as likely to matter as not. It
 * has the odds against any one, 2 ln(d / k), and the cost of stating a value as large as the others
 * are, the logarithm of their typical worth. Small values are more common than that implies, hence
 * the discount and the cap. */
static const double BASE_PRICE = 1.75;
static const double SIZE_DISCOUNT = 0.7;
static const double LARGEST_TYPICAL = 1000;

/* The price doubles where the support has one coordinate for every so many examples remembered. */
static const double CROWDED = 8;

/* Coordinates that are less likely than this to matter are left out, and those above SURE count in
 * full. The first of all must be more likely than not, so that pure noise gives nothing. */
static const double LEAST_BELIEF = 0.15;
static const double SURE = 0.99;

/* However small the recent gradients were, the sums' variance is taken to be this share of their
 * energy. */
static const double LEAST_VARIANCE = 0.5;

static double price_of(const struct automatic *a, size_t others, double typical)
{
    const double odds = 2 * log(greater(a->ball.seen / ((double)others + 1), 1));
    return odds + BASE_PRICE + SIZE_DISCOUNT * log1p(lesser(typical, LARGEST_TYPICAL));
}

static double crowding(const struct automatic *a, size_t others)
{
    return 1 + CROWDED * (double)others / remembered(&a->stream);
}

static void appraise_block(struct automatic *a)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct whitening *block = &a->whitening;
    struct evidence *evidence = a->evidence.bytes;
    double column[WHITENED];
    double right[WHITENED];
    bool in[WHITENED];
    bool forced[WHITENED];
    for (size_t m = 0; m < block->size; m++) {
        const uint32_t roles = candidates[block->member[m]].roles;
        column[m] = evidence[block->member[m]].mean;
        in[m] = !(roles & REDUNDANT);
        forced[m] = roles & (KEPT | STARTED);
    }
    solve_product(block, column, right);
    for (size_t m = 0; m < block->size; m++)
        right[m] += evidence[block->member[m]].pull + block->carried[m];
    solve_worths(block, in, forced, right, column, a->algebra.bytes);
    for (size_t m = 0; m < block->size; m++)
        evidence[block->member[m]].worth = column[m];
}

static void appraise(struct automatic *a)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct memory *memory = &a->stream.memory;
    struct evidence *evidence = a->evidence.bytes;
    for (size_t i = 0; i < a->candidate_count; i++) {
        /* Among correlated features, a score of its own may be all the others' doing. */
        const bool borrowed =
            a->whitening.entangled && !(candidates[i].roles & SUPPORTED) && whiten_can_judge(a, i);
        const double score = borrowed ? 0 : evidence[i].mean + evidence[i].pull;
        evidence[i].worth = score * score * candidates_maturity(a, i);
    }
    appraise_block(a);

    /* Fading leaves the sums with less variance than their energy says. */
    const double variance = memory->spread / memory->total / memory->weight;
    for (size_t i = 0; i < a->candidate_count; i++)
        evidence[i].worth /= greater(variance, LEAST_VARIANCE);
}

/* Believes in those that need no evidence, and ranks the rest. `room` is for how many more. */
static size_t rank(struct automatic *a, size_t *room)
{
    const struct candidate *candidates = a->candidates.bytes;
    struct evidence *evidence = a->evidence.bytes;
    struct ranked *ranking = a->ranking.bytes;
    size_t count = 0;
    *room = a->max_nonzero;
    for (uint32_t i = 0; i < a->candidate_count; i++) {
        struct evidence *e = &evidence[i];
        if (candidates[i].roles & KEPT) {
            e->belief = 1;
        } else if (candidates[i].roles & STARTED && *room > 0) {
            e->belief = 1;
            --*room;
        } else if (e->worth > 1) {
            ranking[count++] = (struct ranked){e->worth, i};
        }
    }
    ranking_sort(ranking, count);
    return count;
}

double choose(struct automatic *a, double strictness)
{
    struct evidence *evidence = a->evidence.bytes;
    const struct ranked *ranking = a->ranking.bytes;
    appraise(a);
    size_t room = 0;
    size_t count = rank(a, &room);
    count = count < room ? count : room;

    /* The leading run whose worth exceeds its price by the most says how many matter. */
    size_t best = 0;
    double surplus = 0;
    for (size_t k = 0; k < count; k++) {
        const double price = price_of(a, k, ranking[k / 2].worth);
        surplus += ranking[k].worth - strictness * price * crowding(a, k);
        if (surplus > 0) {
            surplus = 0;
            best = k + 1;
        }
    }

    const double price = price_of(a, best, best ? ranking[best / 2].worth : 0);
    const double asked = strictness * price * crowding(a, best);
    for (size_t k = 0; k < count; k++) {
        const double belief = 1 / (1 + exp((asked - ranking[k].worth) / 2));
        if (belief < (best ? LEAST_BELIEF : 0.5))
            break;
        evidence[ranking[k].at].belief = belief < SURE ? belief : 1;
    }
    return price;
}
