#include "saew/auto/saved.h"

#include <string.h>

static void transfer_clock(struct automatic *a, struct archive *archive)
{
    struct session *session = &a->session;
    struct epoch *epoch = &a->epoch;
    uint64_t *counts[] = {&a->step,         &a->surge_step,    &a->ignored,
                          &epoch->lag,      &epoch->gradients, &epoch->outliers,
                          &session->number, &session->start,   &session->last_start,
                          &a->noisy_step};
    double *reals[] = {&a->work.credit, &a->tail.rule.prior_decay, &epoch->rows, &session->rows,
                       &session->solved_rows};
    double *sums[] = {&epoch->log_sizes,     &session->secant.gain,   &session->secant.information,
                      &session->steps.slope, &session->steps.squares, &a->tail.steps.squares,
                      &a->distance};
    bool *flags[] = {&session->brief, &session->saturated, &session->exact, &session->halved};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        archive_u64(archive, counts[i], 1);
    for (size_t i = 0; i < sizeof reals / sizeof *reals; i++)
        archive_finite(archive, reals[i], 1);
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        archive_f64(archive, sums[i], 1);
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        archive_flag(archive, flags[i]);
}

static void transfer_coordinate(struct coordinate *own, struct archive *archive)
{
    double sums[] = {own->gradient, own->squares, own->mean, own->rows};
    float hits = (float)own->hits;
    archive_f64(archive, sums, COORDINATE_SUMS);
    archive_f32(archive, &hits, 1);
    if (archive_loading(archive) && archive_require(archive, hits >= 0, "a coordinate's hits")) {
        memcpy(own, sums, sizeof sums);
        own->hits = hits < MOST_HITS ? (uint32_t)hits : MOST_HITS;
    }
}

void saved_coordinates(struct automatic *a, struct archive *archive)
{
    struct coordinate *coordinates = a->coordinates.bytes;
    double *start = a->start.bytes;
    size_t used = a->slots;
    while (!archive_loading(archive) && used > 0 && coordinates[used - 1].hits == 0 &&
           (!(coordinates[used - 1].flags & LISTED) || is_dropped(a->tail.dropped.bytes, used - 1)))
        used--;
    archive_size(archive, &used, a->slots, "the number of coordinates");
    for (size_t slot = 0; slot < used; slot++)
        transfer_coordinate(coordinates + slot, archive);
    archive_flag(archive, &a->started);
    if (a->started)
        archive_finite(archive, start, used);
    if (archive_loading(archive) && a->started)
        session_favour_start(a);
}

static void set_listed(struct automatic *a, bool listed)
{
    const uint32_t *candidates = a->tail.candidates.bytes;
    for (size_t i = 0; i < a->tail.size; i++) {
        struct coordinate *own = (struct coordinate *)a->coordinates.bytes + candidates[i];
        own->flags = (own->flags & KEPT) | (listed ? LISTED : 0);
    }
}

void saved_tail(struct automatic *a, struct archive *archive)
{
    if (archive_loading(archive))
        set_listed(a, false);
    tail_transfer(&a->tail, a->slots, archive);
    if (archive_loading(archive) && archive_ok(archive))
        set_listed(a, true);
}

void saved_transfer(struct automatic *a, struct archive *archive)
{
    transfer_clock(a, archive);
    saved_coordinates(a, archive);
    dispersion_transfer(&a->dispersion, archive);
    repeats_transfer(&a->repeats, archive);
    ball_transfer(&a->ball, archive);
    clipping_transfer(&a->clipping, archive);
    memory_transfer(&a->memory, archive);
    health_transfer(&a->health, archive);
    sample_transfer(&a->sample, a->slots, archive);
    saved_tail(a, archive);
    active_transfer(&a->active, a->slots, archive);
    path_transfer(&a->path, a->slots, archive);
    const bool sound = a->dispersion.value >= 0 && a->ball.radius >= 0 && a->memory.unit > 0 &&
                       a->memory.inflation >= 1 && a->active.trail.count > 0;
    if (!archive_loading(archive) || !archive_require(archive, sound, "the learner's memory"))
        return;
    const uint32_t *member = a->active.slot.bytes;
    for (size_t i = 0; i < a->active.size; i++)
        ((struct coordinate *)a->coordinates.bytes)[member[i]].seat = (uint16_t)(i + 1);
}
