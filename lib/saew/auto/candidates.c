/* The bounded list of coordinates that the projection looks at. A coordinate joins it when a
 * gradient touches it and finds its score high, so no step ever scans them all. */
#include "state.h"

/* A candidate off the support stays listed while its squared score is this share of the price. */
static const double STAYING_SHARE = 0.5;

struct candidate *candidates_enlist(struct automatic *a, uint32_t slot)
{
    struct candidate *candidates = a->candidates.bytes;
    struct coordinate *c = (struct coordinate *)a->coordinates.bytes + slot;
    if (c->stamp < 0) {
        for (size_t i = a->candidate_count; i-- > 0;)
            if (candidates[i].slot == slot)
                return &candidates[i];
        return NULL;
    }
    if (a->candidate_count == MOST_CANDIDATES || a->candidate_count >= a->slots)
        return NULL;
    a->views.size = 0;
    if (c->stamp == 0) {
        a->ball.seen++;
        a->ball.mass += a->ball.prior;
    }
    if (c->stamp < a->ball.era)
        *c = (struct coordinate){0};
    if (c->stamp < a->ball.session)
        c->up = c->down = a->ball.prior / 2;
    c->stamp = LISTED;
    struct candidate *candidate = &candidates[a->candidate_count++];
    *candidate = (struct candidate){slot, 0, c->gradient, c->point, c->weight};
    return candidate;
}

/* A coordinate that is correlated with the support can matter and still have a low score of its
 * own. Frequent ones, which are those of any one round, therefore get a closer look. */
void candidates_enlist_sampled(struct automatic *a)
{
    const struct sample *sample = &a->sample;
    const struct coordinate *coordinates = a->coordinates.bytes;
    const uint32_t *slot = sample->slot.bytes;
    if (sample->rounds == 0)
        return;
    for (size_t i = sample->start[sample->rounds - 1]; i < sample->start[sample->rounds]; i++)
        if (coordinates[slot[i]].stamp >= 0)
            candidates_enlist(a, slot[i]);
}

void candidates_weigh(struct automatic *a)
{
    const struct stream *stream = &a->stream;
    struct evidence *evidence = a->evidence.bytes;
    const double reach = energy_unit(stream);
    for (size_t i = 0; i < a->candidate_count; i++) {
        const struct coordinate *c = coordinate_of(a, i);
        struct evidence *e = &evidence[i];
        *e = (struct evidence){0};
        if (c->energy > 0 && c->weight > 0) {
            const double root = sqrt(c->energy) / reach;
            e->unit = root / stream->heat.temperature;
            e->mean = c->point / c->weight * e->unit;
            e->pull = -c->gradient * stream->noise.units / stream->memory.weight / root;
        }
    }
    candidates_rescale_block(a);
}

/* Where features are nearly combinations of one another, their scales must come from the same
 * rounds as their correlations, or the combinations would not cancel. */
void candidates_rescale_block(struct automatic *a)
{
    const struct whitening *block = &a->whitening;
    for (size_t m = 0; m < block->size; m++) {
        const double own = coordinate_of(a, block->member[m])->energy;
        if (block->energy[m] > 0 && own > 0) {
            struct evidence *e = (struct evidence *)a->evidence.bytes + block->member[m];
            const double factor = sqrt(block->energy[m] * a->stream.memory.total / own);
            e->unit *= factor;
            e->mean *= factor;
            e->pull /= factor;
        }
    }
}

/* Near 0 for a coordinate that has not met one of the large gradients yet, and near 1 after many.
 */
double candidates_maturity(const struct automatic *a, size_t candidate)
{
    const struct stream *stream = &a->stream;
    const double weight = coordinate_of(a, candidate)->weight;
    return weight / (weight + tails_of(stream, weight) * stream->count * stream->memory.weight);
}

void candidates_prune(struct automatic *a)
{
    struct candidate *candidates = a->candidates.bytes;
    const struct evidence *evidence = a->evidence.bytes;
    struct ranked *moved = a->ranking.bytes;
    uint32_t count = 0;
    for (size_t i = 0; i < a->candidate_count; i++) {
        const bool promising =
            evidence[i].worth > STAYING_SHARE * a->stream.price && count < LEARNER_MOST_NONZERO;
        moved[i].at = count;
        if (candidates[i].roles || promising)
            candidates[count++] = candidates[i];
        else
            coordinate_of(a, i)->stamp = a->ball.session;
    }
    a->candidate_count = count;
    for (size_t m = 0; m < a->whitening.size; m++)
        a->whitening.member[m] = moved[a->whitening.member[m]].at;
}
