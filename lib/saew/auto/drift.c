/* Notices when a session contradicts the past, and drops as much of the past as that calls for. */
#include "state.h"

/* A coordinate needs this many rounds in the session to have a say. */
static const double ROUNDS_TO_OBJECT = 4;

/* The past is doubted when the chi-squared passes its mean by so many standard deviations and so
 * much more, times a factor for the error in the temperature. A steady stream all but never gets
 * there. */
static const double DEVIATIONS = 4;
static const double MARGIN = 10;
static const double MODEL_ERROR = 1.5;

/* The past then keeps this power of the expected chi-squared over the actual one. At a power of 1
 * its bias would match the noise; the excess allows for a change that came late in the session. */
static const double FORGETTING_POWER = 3;
static const double LEAST_KEPT = 1e-4;

/* A change that raises the level this much, to within a factor of its highest ever, leaves nothing
 * of the past worth keeping. The search then begins well below the temperature so far. */
static const double UPHEAVAL = 1e4;
static const double NEAR_HIGHEST = 1e-6;
static const double COOLING = 1e-3;

/* Each candidate's evidence from this session alone, with the mean taken from the centre. */
static void weigh_session(struct automatic *a)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct stream *stream = &a->stream;
    struct evidence *evidence = a->evidence.bytes;
    for (size_t i = 0; i < a->candidate_count; i++) {
        const struct coordinate *c = coordinate_of(a, i);
        const struct candidate *opening = &candidates[i];
        const double weight = c->weight - opening->weight;
        struct evidence *e = &evidence[i];
        *e = (struct evidence){0};
        if (!(weight >= ROUNDS_TO_OBJECT * stream->count * stream->memory.weight && c->energy > 0))
            continue;
        /* The centre's own error adds to the session's. */
        const double past = sqrt(opening->weight / c->weight);
        const double root = sqrt(c->energy * weight / c->weight) / stream->session.reach;
        const double offset = (c->point - opening->point) / weight - c->centre;
        const double gradient = (c->gradient - opening->gradient) * stream->noise.units;
        e->mean = past * offset * root / stream->heat.temperature;
        e->pull = -past * gradient / stream->memory.weight / root;
        e->belief = (opening->roles & SUPPORTED) && !(opening->roles & REDUNDANT);
    }
    candidates_rescale_block(a);
}

/* How far the session alone puts the optimum from the centre, as a chi-squared over the support. */
static double disagreement(struct automatic *a, double *freedom)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct evidence *evidence = a->evidence.bytes;
    const struct whitening *block = &a->whitening;
    weigh_session(a);
    double sum = 0;
    *freedom = 0;
    for (size_t i = 0; i < a->candidate_count; i++) {
        const struct evidence *e = &evidence[i];
        *freedom += e->belief;
        if (!(candidates[i].roles & IN_BLOCK))
            sum += e->belief * (e->mean + e->pull) * (e->mean + e->pull);
    }

    double mean[WHITENED];
    double right[WHITENED];
    bool in[WHITENED];
    for (size_t m = 0; m < block->size; m++) {
        mean[m] = evidence[block->member[m]].mean;
        in[m] = evidence[block->member[m]].belief > 0;
    }
    solve_product(block, mean, right);
    for (size_t m = 0; m < block->size; m++)
        right[m] += evidence[block->member[m]].pull;
    return sum + solve_subset(block, in, NULL, right, mean, a->algebra.bytes);
}

/* Weighs the time before this session by `kept`. Only for the candidates can the two be told apart;
 * the other coordinates forget both alike. */
static void drop_past(struct automatic *a, double kept)
{
    struct stream *stream = &a->stream;
    struct memory *memory = &stream->memory;
    const struct candidate *candidates = a->candidates.bytes;
    const double share = session_share(stream);
    const double left = kept * (1 - share) + share;
    const double past = kept / left;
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
    const double own =
        lesser(stream->session.level * memory->weight * memory->weight, memory->spread);
    memory->spread = past * past * (memory->spread - own) + fresh * fresh * own;
    memory_forget(stream, left);
}

bool drift_follow(struct automatic *a)
{
    struct stream *stream = &a->stream;
    const double level = greater(session_level(&stream->session), 1);
    double freedom = 0;
    const double distance = disagreement(a, &freedom) / level;
    if (!(distance > MODEL_ERROR * (freedom + DEVIATIONS * sqrt(2 * freedom) + MARGIN)))
        return false;
    drop_past(a, greater(pow((freedom + 3) / distance, FORGETTING_POWER), LEAST_KEPT));
    stream->heat.curvature /= 2; /* the new risk may be flatter */
    stream->restarts++;
    return true;
}

/* Where features are far from centred, the scales and correlations that were sampled during so
 * large a change are too poor to find the way back. */
bool drift_starts_afresh(struct automatic *a)
{
    struct stream *stream = &a->stream;
    struct noise *noise = &stream->noise;
    if (noise->level < greater(UPHEAVAL * noise->lowest, NEAR_HIGHEST * noise->highest))
        return false;
    noise->lowest = noise->level;
    noise->kurtosis = NORMAL_KURTOSIS;
    noise->patience = 1;
    memory_erase(a);
    stream->memory.examples = 0;
    stream->heat.temperature = greater(COOLING * stream->heat.temperature, 1 / VAST);
    search_again(stream);
    return true;
}
