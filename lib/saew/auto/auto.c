/* The `auto` schedule as a learner: its memory, its reads and its saved form. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "saew/auto/assess.h"
#include "saew/auto/format1.h"
#include "saew/auto/format2.h"
#include "saew/auto/saved.h"
#include "saew/projection.h"

enum {
    LAYOUT = 3,
    WIDE_SLOTS = 1 << 19, /* from here, to copy all the pages of coordinates would be a pause */
};

static struct coordinate *coordinates_of(const struct automatic *a)
{
    return a->coordinates.bytes;
}

/* Whatever changes the point, or moves the coordinates, calls this. */
static void drop_reading(struct automatic *a)
{
    ((struct reader *)a->reader.bytes)->holds = false;
}

static void release(struct learner *learner)
{
    struct automatic *a = (struct automatic *)learner;
    block_free(&a->coordinates);
    block_free(&a->start);
    block_free(&a->reader);
    block_free(&a->tail.candidates);
    block_free(&a->tail.dropped);
    sample_free(&a->sample);
    active_free(&a->active);
    path_free(&a->path);
    sparse_free(&a->clipped);
    sparse_free(&a->ranking);
    sparse_free(&a->estimate);
    free(a);
}

static bool reserve(struct learner *learner, size_t slots, size_t widest)
{
    struct automatic *a = (struct automatic *)learner;
    if (slots > a->slots)
        drop_reading(a);
    const bool done =
        block_reserve(&a->coordinates, slots, sizeof(struct coordinate)) &&
        block_reserve(&a->start, slots, sizeof(double)) &&
        block_reserve(&a->tail.candidates, slots, sizeof(uint32_t)) &&
        (slots < WIDE_SLOTS || block_reserve(&a->tail.dropped, slots / 64 + 1, sizeof(uint64_t))) &&
        sample_reserve(&a->sample, widest) && active_reserve(&a->active, slots) &&
        sparse_reserve(&a->clipped, widest) && sparse_reserve(&a->ranking, slots) &&
        sparse_reserve(&a->estimate, slots) && path_reserve(&a->path, slots);
    if (done)
        block_touch(&a->coordinates, &a->slots, slots, sizeof(struct coordinate));
    return done;
}

static void keep(struct learner *learner, uint32_t slot)
{
    struct automatic *a = (struct automatic *)learner;
    tail_list(&a->tail, coordinates_of(a), slot);
    coordinates_of(a)[slot].flags |= KEPT;
    drop_reading(a);
}

static void start(struct learner *learner, uint32_t slot, double value)
{
    struct automatic *a = (struct automatic *)learner;
    tail_list(&a->tail, coordinates_of(a), slot);
    ((double *)a->start.bytes)[slot] = value;
    if (!a->started)
        session_favour_start(a);
    drop_reading(a);
}

/* It stays listed and seated until the session ends. Its values in the sample pass for those of the
 * next feature until they are thinned out, which can only blur that one's covariances. */
static void free_slot(struct learner *learner, uint32_t slot)
{
    struct automatic *a = (struct automatic *)learner;
    struct coordinate *own = coordinates_of(a) + slot;
    a->tail.seen -= own->hits > 0 && a->tail.seen > 0;
    *own = (struct coordinate){.seat = own->seat, .flags = own->flags};
    drop_reading(a);
    if (own->seat)
        active_clear(&a->active, own->seat);
    if (a->started)
        ((double *)a->start.bytes)[slot] = 0;
}

static void prefetch(const struct learner *learner, const uint32_t *slot, size_t size)
{
    const struct coordinate *coordinates = coordinates_of((const struct automatic *)learner);
    for (size_t i = 0; slot && i < size; i++)
        coordinate_prefetch(coordinates + slot[i]);
}

static void add_start(const struct automatic *a, struct sparse offsets, double *point)
{
    for (size_t i = 0; a->started && i < offsets.size; i++)
        point[i] += ((const double *)a->start.bytes)[sparse_slot(offsets, i)];
}

static void point(const struct learner *learner, const uint32_t *slot, size_t size, double *values)
{
    const struct automatic *a = (const struct automatic *)learner;
    const struct point_parts parts = parts_of(a);
    reader_point(a->reader.bytes, &parts, (struct sparse){size, slot, NULL}, values);
    add_start(a, (struct sparse){size, slot, values}, values);
}

static void update(struct learner *learner, const struct learner_gradient *gradient)
{
    session_learn((struct automatic *)learner, gradient);
    drop_reading((struct automatic *)learner);
}

/* Leaves the `max_nonzero` weights with the largest chi-squared, and the kept ones. */
static void limit_estimate(struct automatic *a)
{
    const struct sparse all = sparse_view(&a->estimate);
    size_t most = a->max_nonzero;
    a->ranking.size = 0;
    for (size_t i = 0; i < all.size; i++) {
        const struct coordinate *own = coordinates_of(a) + all.slot[i];
        const double root = a->dispersion.value > 0 ? sqrt(own->squares + a->tail.rule.prior) : 1;
        most += own->flags & KEPT;
        sparse_append(&a->ranking, (uint32_t)i, own->flags & KEPT ? INFINITY : all.value[i] * root);
    }
    uint32_t *place = a->ranking.slot.bytes;
    double *value = a->ranking.value.bytes;
    const size_t size = keep_largest(place, value, all.size, most);
    for (size_t i = 0; i < size; i++) {
        value[i] = all.value[place[i]];
        place[i] = all.slot[place[i]];
    }
    a->estimate.size = 0;
    for (size_t i = 0; i < size; i++)
        sparse_append(&a->estimate, place[i], value[i]);
}

/* The point, but with the active set where fresh gradients last accepted it. */
static struct sparse estimate(struct learner *learner)
{
    struct automatic *a = (struct automatic *)learner;
    const struct member *members = a->active.members.bytes;
    const double *start = start_of(a);
    const struct sparse all = {a->tail.size, a->tail.candidates.bytes, NULL};
    const struct point_parts parts = parts_of(a);
    struct reading reading = {0};
    a->estimate.size = 0;
    for (size_t first = 0; first < all.size; first += READING_MOST) {
        reader_gather(&reading, &parts, all, first);
        a->kernel->play(&reading, parts.rule, parts.seats);
        for (size_t i = 0; i < reading.size; i++) {
            const size_t seat = reading.coordinate[i]->seat;
            const uint32_t slot = all.slot[first + i];
            const double value =
                (seat ? members[seat - 1].accepted : reading.point[i]) + (start ? start[slot] : 0);
            sparse_append(&a->estimate, slot, value);
            a->estimate.size -= value == 0;
        }
    }
    if (a->estimate.size > a->max_nonzero)
        limit_estimate(a);
    return sparse_view(&a->estimate);
}

/* The ball's radius in the weights' units, for a usual member. */
static double radius_of(const struct automatic *a)
{
    const struct variable *variable = a->active.risk.variables.bytes;
    double logs = 0;
    for (size_t i = 0; i < a->active.size; i++)
        logs += log(variable[i].deviation) / (double)a->active.size;
    return a->active.size > 0 ? a->ball.radius * exp(-logs) : 0;
}

/* Of the blocks that are as long as the slots, only the pages in use take memory. */
static struct learner_status status(const struct learner *learner)
{
    const struct automatic *a = (const struct automatic *)learner;
    const size_t pair = sizeof(uint32_t) + sizeof(double);
    return (struct learner_status){
        .session = a->session.number,
        .radius = radius_of(a),
        .clipped = a->clipping.clipped,
        .ignored = a->ignored,
        .restarts = a->memory.restarts,
        .warning = health_warning(&a->health),
        .memory = sizeof *a + a->slots * (sizeof(struct coordinate) + a->started * sizeof(double)) +
                  a->tail.size * (sizeof(uint32_t) + pair) + sample_memory(&a->sample) +
                  active_memory(&a->active) + path_memory(&a->path),
    };
}

static void auto_transfer(struct learner *learner, struct archive *archive)
{
    struct automatic *a = (struct automatic *)learner;
    if (archive_format(archive) == 1) {
        const struct format1 old = format1_read(archive);
        a->session.number = old.session;
        a->clipping.clipped = old.clipped;
        a->ignored = old.ignored;
        a->memory.restarts = old.restarts;
    } else if (archive_format(archive) <= 3) {
        format2_read(a, archive);
    } else {
        saved_transfer(a, archive);
    }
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
    .assess = auto_assess,
    .transfer = auto_transfer,
};

struct learner *auto_new(size_t max_nonzero)
{
    struct automatic *a = calloc(1, sizeof *a);
    if (!a || !block_reserve(&a->reader, 1, sizeof(struct reader))) {
        free(a);
        return NULL;
    }
    a->learner.ops = &OPS;
    a->kernel = kernel_best();
    a->max_nonzero =
        max_nonzero && max_nonzero < LEARNER_MOST_NONZERO ? max_nonzero : LEARNER_MOST_NONZERO;
    a->most_in_tail = max_nonzero ? a->max_nonzero : TAIL_USUAL_MOST;
    session_init(a);
    return &a->learner;
}
