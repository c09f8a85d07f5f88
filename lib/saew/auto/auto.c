/* The `auto` schedule as a learner: its memory, its reads and its saved form. */
#include <stdlib.h>

#include "state.h"

/* Changes with any change to what `transfer` writes, or to what the saved numbers mean. */
enum {
    LAYOUT = 1
};

static void release(struct learner *learner)
{
    struct automatic *a = (struct automatic *)learner;
    struct block *blocks[] = {&a->views.view,    &a->coordinates,      &a->last,
                              &a->candidates,    &a->whitening.matrix, &a->round,
                              &a->evidence,      &a->ranking,          &a->estimate,
                              &a->algebra,       &a->gathered.slot,    &a->gathered.value,
                              &a->gathered.place};
    for (size_t i = 0; i < sizeof blocks / sizeof(struct block *); i++)
        block_free(blocks[i]);
    sample_free(&a->sample);
    free(a);
}

static bool reserve(struct learner *learner, size_t slots, size_t widest)
{
    struct automatic *a = (struct automatic *)learner;
    const size_t listed = slots < MOST_CANDIDATES ? slots : MOST_CANDIDATES;
    const size_t whitened = slots < WHITENED ? slots : WHITENED;
    const size_t gathered = slots < WIDEST_GATHERED ? slots : WIDEST_GATHERED;
    widest = widest > gathered ? widest : gathered;
    const size_t viewed = widest < WIDEST_VIEW ? widest : WIDEST_VIEW;
    const size_t pair = sizeof(double) + sizeof(uint32_t);
    const bool done =
        block_reserve(&a->coordinates, slots, sizeof(struct coordinate)) &&
        block_reserve(&a->last, slots, sizeof(double)) &&
        block_reserve(&a->gathered.place, slots, sizeof(uint16_t)) &&
        block_reserve(&a->gathered.slot, gathered, sizeof(uint32_t)) &&
        block_reserve(&a->gathered.value, gathered, sizeof(double)) &&
        block_reserve(&a->candidates, listed, sizeof(struct candidate)) &&
        block_reserve(&a->evidence, listed, sizeof(struct evidence)) &&
        block_reserve(&a->ranking, listed, sizeof(struct ranked)) &&
        block_reserve(&a->estimate, listed, pair) &&
        block_reserve(&a->whitening.matrix, whitened * whitened, sizeof(double)) &&
        block_reserve(&a->algebra, whiten_scratch(slots), sizeof(double)) &&
        block_reserve(&a->round, widest + KERNEL_LANES, ROUND_ARRAYS * sizeof(double)) &&
        block_reserve(&a->views.view, viewed + KERNEL_LANES, VIEW_VALUES * sizeof(double)) &&
        sample_reserve(&a->sample, widest);
    if (done)
        a->slots = slots;
    return done;
}

static void keep(struct learner *learner, uint32_t slot)
{
    struct candidate *candidate = candidates_enlist((struct automatic *)learner, slot);
    if (candidate)
        candidate->roles |= KEPT | SUPPORTED;
}

static void start(struct learner *learner, uint32_t slot, double value)
{
    struct automatic *a = (struct automatic *)learner;
    struct candidate *candidate = value != 0 ? candidates_enlist(a, slot) : NULL;
    if (candidate) {
        candidate->roles |= STARTED | SUPPORTED;
        ((struct coordinate *)a->coordinates.bytes)[slot].centre = value;
    }
}

/* Positions in the list change, so the block is emptied, until the session's end fills it again. */
static void delist(struct automatic *a, uint32_t slot)
{
    struct candidate *candidates = a->candidates.bytes;
    uint32_t count = 0;
    for (size_t i = 0; i < a->candidate_count; i++) {
        candidates[i].roles &= ~(uint32_t)(IN_BLOCK | REDUNDANT);
        if (candidates[i].slot != slot)
            candidates[count++] = candidates[i];
    }
    a->candidate_count = count;
    a->whitening.size = 0;
}

static void zero_values(const struct block *slots, struct block *values, size_t size, uint32_t slot)
{
    for (size_t i = 0; i < size; i++)
        if (((const uint32_t *)slots->bytes)[i] == slot)
            ((double *)values->bytes)[i] = 0;
}

/* The two corners keep their total weight, so that the ball's mass stays right. */
static void free_slot(struct learner *learner, uint32_t slot)
{
    struct automatic *a = (struct automatic *)learner;
    struct coordinate *c = (struct coordinate *)a->coordinates.bytes + slot;
    if (c->stamp == LISTED) {
        delist(a, slot);
        c->stamp = a->ball.session;
    }
    const double corner = (c->up + c->down) / 2;
    *c = (struct coordinate){.up = corner, .down = corner, .stamp = c->stamp};
    ((double *)a->last.bytes)[slot] = 0;
    zero_values(&a->sample.slot, &a->sample.value, a->sample.start[a->sample.rounds], slot);
    zero_values(&a->gathered.slot, &a->gathered.value, (size_t)a->stream.serial.size, slot);
    a->views.size = 0;
}

/* These two write only to scratch space. */
static void prefetch(const struct learner *learner, const uint32_t *slot, size_t size)
{
    views_expect((struct automatic *)learner, slot, size);
}

static void point(const struct learner *learner, const uint32_t *slot, size_t size, double *values)
{
    views_point((struct automatic *)learner, slot, size, values);
}

static void update(struct learner *learner, const struct learner_gradient *gradient)
{
    struct automatic *a = (struct automatic *)learner;
    struct learner_gradient admitted = *gradient;
    if (repeats_admit(a, &admitted))
        serial_learn(a, &admitted);
}

static struct learner_estimate estimate(struct learner *learner)
{
    struct automatic *a = (struct automatic *)learner;
    const struct candidate *candidates = a->candidates.bytes;
    const struct evidence *evidence = a->evidence.bytes;
    double *value = a->estimate.bytes;
    uint32_t *slot = value ? (uint32_t *)(value + a->candidate_count) : NULL;
    if (!searching(&a->stream)) {
        candidates_weigh(a);
        choose(a, 1);
        project(a);
    }
    size_t size = 0;
    for (size_t i = 0; value && i < a->candidate_count; i++) {
        slot[size] = candidates[i].slot;
        value[size] = searching(&a->stream) ? coordinate_of(a, i)->centre : evidence[i].value;
        size += value[size] != 0;
    }
    return (struct learner_estimate){size, slot, value};
}

static struct learner_status status(const struct learner *learner)
{
    const struct automatic *a = (const struct automatic *)learner;
    const size_t slot_bytes = sizeof(struct coordinate) +
                              (a->stream.batches.count > 0 ? sizeof(double) + sizeof(uint16_t) : 0);
    return (struct learner_status){
        .session = (uint64_t)a->ball.session - 1,
        .radius = a->ball.radius * a->stream.corner,
        .clipped = (uint64_t)a->stream.clipped,
        .ignored = (uint64_t)a->stream.ignored,
        .restarts = (uint64_t)a->stream.restarts,
        .memory = sizeof *a + a->slots * slot_bytes + a->candidates.size + a->evidence.size +
                  a->ranking.size + a->estimate.size + a->algebra.size + a->round.size +
                  a->whitening.matrix.size + a->gathered.slot.size + a->gathered.value.size +
                  sample_memory(&a->sample),
    };
}

/* For the structs that hold nothing but doubles. */
#define TRANSFER_REALS(archive, object, count)                                                     \
    archive_f64(archive, (double *)(object), (count) * (sizeof *(object) / sizeof(double)))

static void transfer_candidates(struct automatic *a, struct archive *archive)
{
    archive_u32(archive, &a->candidate_count, 1);
    const size_t count = a->candidate_count;
    if (!archive_require(archive, count <= a->slots && count <= MOST_CANDIDATES, "the candidates"))
        return;
    struct candidate *candidates = a->candidates.bytes;
    for (size_t i = 0; i < count; i++) {
        struct candidate *c = &candidates[i];
        archive_u32(archive, &c->slot, 1);
        archive_u32(archive, &c->roles, 1);
        double *sums[] = {&c->gradient, &c->point, &c->weight};
        for (size_t k = 0; k < sizeof sums / sizeof *sums; k++)
            archive_f64(archive, sums[k], 1);
        if (!archive_require(archive, c->slot < a->slots, "a candidate's slot"))
            return;
    }

    struct whitening *block = &a->whitening;
    archive_u32(archive, &block->size, 1);
    if (!archive_require(archive, block->size <= WHITENED && block->size <= count, "the block"))
        return;
    archive_u32(archive, block->member, block->size);
    archive_u32(archive, &block->entangled, 1);
    archive_f64(archive, block->carried, block->size);
    archive_f64(archive, block->energy, block->size);
    archive_f64(archive, block->matrix.bytes, (size_t)block->size * block->size);
    for (size_t m = 0; m < block->size; m++)
        archive_require(archive, block->member[m] < count, "a member of the block");
}

static void transfer(struct learner *learner, struct archive *archive)
{
    struct automatic *a = (struct automatic *)learner;
    const struct stream *stream = &a->stream;
    TRANSFER_REALS(archive, &a->ball, 1);
    TRANSFER_REALS(archive, &a->stream, 1);
    archive_require(archive,
                    is_count(a->ball.session - 1) && is_count(stream->clipped) &&
                        is_count(stream->ignored) && is_count(stream->restarts) &&
                        is_count(stream->repeats.rounds) && is_count(stream->repeats.tried) &&
                        stream->repeats.tried <= TRIAL_ROUNDS - 1,
                    "the learner's counters");

    /* Slots that were reserved and never used are left out, so that they make no difference. */
    const struct coordinate *coordinates = a->coordinates.bytes;
    uint64_t used = a->slots;
    const double *last = a->last.bytes;
    while (!archive_loading(archive) && used > 0 && coordinates[used - 1].stamp == 0 &&
           last[used - 1] == 0)
        used--;
    archive_u64(archive, &used, 1);
    if (!archive_require(archive, used <= a->slots, "the number of coordinates"))
        return;
    TRANSFER_REALS(archive, (struct coordinate *)a->coordinates.bytes, used);
    if (stream->batches.count > 0)
        archive_f64(archive, a->last.bytes, used);
    transfer_candidates(a, archive);
    serial_transfer(a, archive);
    sample_transfer(&a->sample, a->slots, archive);
}

static const struct learner_ops OPS = {
    .layout = LAYOUT,
    .free = release,
    .reserve = reserve,
    .keep = keep,
    .start = start,
    .free_slot = free_slot,
    .prefetch = prefetch,
    .point = point,
    .update = update,
    .estimate = estimate,
    .status = status,
    .transfer = transfer,
};

struct learner *auto_new(size_t max_nonzero)
{
    struct automatic *a = calloc(1, sizeof *a);
    if (!a)
        return NULL;
    a->learner.ops = &OPS;
    a->kernel = kernel_best();
    a->max_nonzero =
        max_nonzero && max_nonzero < LEARNER_MOST_NONZERO ? max_nonzero : LEARNER_MOST_NONZERO;
    a->ball.era = 1;
    a->stream = (struct stream){
        .corner = 1,
        .memory.weight = 1,
        .noise = {.level = 1,
                  .highest = 1,
                  .lowest = 1,
                  .units = 1,
                  .recent = 1,
                  .kurtosis = NORMAL_KURTOSIS,
                  .patience = 1},
        .batches.tails = NORMAL_KURTOSIS,
        .heat.coupling = 1,
        .search.faintest = 1,
        .serial.wanted = 1,
    };
    session_open(a);
    return &a->learner;
}
