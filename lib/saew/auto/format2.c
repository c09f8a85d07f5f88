#include "saew/auto/format2.h"

#include "saew/auto/saved.h"
#include "saew/auto/seating.h"
#include "saew/auto/solve.h"

/* The state begins with eleven counts and four doubles. These are the places of those that are
 * needed, and of those in a member, and the numbers of doubles that are passed over. */
enum {
    STEP = 0,
    IGNORED = 1,
    SESSION = 6,
    LAST_START = 8,
    COUNTS = 11,
    LEVEL = 0,
    REALS = 4,
    ACCEPTED = 1,
    RESIDUAL = 4,
    MEMBER_DOUBLES = 21,
    SEAT_DOUBLES = 5,
    BALL_DOUBLES = 9,
};

static void skip(struct archive *archive, size_t doubles)
{
    for (size_t i = 0; i < doubles; i++)
        archive_f64(archive, &(double){0}, 1);
}

static void read_scalars(struct automatic *a, struct archive *archive)
{
    archive_finite(archive, &a->dispersion.value, 1);
    skip(archive, 3);
    archive_f64(archive, &a->clipping.range, 1);
    skip(archive, 2);
    archive_u64(archive, &a->clipping.clipped, 1);
    archive_finite(archive, &a->memory.rows, 1);
    archive_finite(archive, &a->memory.hit_rows, 1);
    skip(archive, 1);
    archive_finite(archive, &a->memory.inflation, 1);
    archive_u64(archive, &a->memory.restarts, 1);
    health_transfer(&a->health, archive);
}

/* Its values were in units of the root of the `level`. */
static void read_sample(struct automatic *a, double level, struct archive *archive)
{
    struct sample *sample = &a->sample;
    struct sampled *own = sample->gradients.bytes;
    archive_size(archive, &sample->size, SAMPLE_GRADIENTS, "the sample's size");
    archive_u64(archive, &sample->random, 1);
    archive_finite(archive, &sample->bar, 1);
    for (size_t place = 0; place < sample->size; place++)
        archive_finite(archive, &own[place].key, 1);
    for (size_t place = 0; place < sample->size; place++)
        archive_u32(archive, &own[place].end, 1);
    sample_transfer_values(sample, a->slots, archive);
    if (archive_ok(archive))
        sample_close(sample, 0, sqrt(level));
}

/* Leaves the members in `ranking`, with their estimates, and writes their residuals. */
static void read_members(struct automatic *a, double *residual, struct archive *archive)
{
    const struct coordinate *coordinates = a->coordinates.bytes;
    uint32_t slot[ACTIVE_MOST] = {0};
    size_t size = 0;
    archive_size(archive, &size, a->slots < ACTIVE_MOST ? a->slots : ACTIVE_MOST,
                 "the size of the active set");
    archive_slots(archive, slot, size, a->slots);
    a->ranking.size = 0;
    for (size_t i = 0; i < size; i++) {
        double member[MEMBER_DOUBLES];
        archive_f64(archive, member, MEMBER_DOUBLES);
        if (archive_ok(archive) && coordinates[slot[i]].squares > 0) {
            residual[a->ranking.size] = member[RESIDUAL];
            sparse_append(&a->ranking, slot[i], member[ACCEPTED]);
        }
    }
    skip(archive, size * SEAT_DOUBLES);
    experts_transfer(&a->active.experts, archive);
    skip(archive, BALL_DOUBLES);
}

/* The ball is a few standard errors wide. The tail's rule stays as it was saved until the first
 * epoch ends, and with it the estimate. */
static void open_session(struct automatic *a, const double *residual)
{
    const struct point_rule rule = a->tail.rule;
    const size_t size = a->ranking.size;
    const struct character plain = {0};

    /* The second seating starts from the saved residuals. */
    seating_take(a, &plain);
    for (size_t i = 0; i < size; i++)
        members_of(&a->active)[i].residual = residual[i];
    seating_take(a, &plain);
    ball_begin(&a->ball, seating_margin(a));
    a->ball.radius = a->dispersion.value * sqrt((double)(size + 1) / a->memory.rows);
    a->memory.turned = true;
    a->memory.mixed_age = (double)a->step;
    solve_experts(a, 1, false);
    session_begin_epoch(a);
    trail_init(&a->active.trail, a->step);
    a->tail.rule = rule;
    path_open(&a->path, &a->active, a->coordinates.bytes);
}

void format2_read(struct automatic *a, struct archive *archive)
{
    uint64_t count[COUNTS];
    double real[REALS], residual[ACTIVE_MOST] = {0};
    archive_u64(archive, count, COUNTS);
    archive_finite(archive, real, REALS);
    saved_coordinates(a, archive);
    read_scalars(a, archive);
    read_sample(a, real[LEVEL], archive);
    saved_tail(a, archive);
    read_members(a, residual, archive);
    if (archive_format(archive) == 3)
        path_transfer(&a->path, a->slots, archive);
    const bool sound = a->dispersion.value >= 0 && a->memory.inflation >= 1 &&
                       (a->dispersion.value == 0 || a->memory.hit_rows > 0);
    if (!archive_require(archive, sound, "the learner's memory"))
        return;
    a->step = count[STEP];
    a->ignored = count[IGNORED];
    a->session = (struct session){
        .number = count[SESSION], .start = a->step, .last_start = count[LAST_START]};
    if (a->dispersion.value > 0)
        open_session(a, residual);
}
