/* The aggregation layer. Every candidate predicts each row before learning it, BOA mixes their
 * margins into the model's prediction, and the better of the two sparse candidates is published.
 *
 * SAEW runs inside as a row learner of its own, exactly as it would with the layer off. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "ensemble/adagrad.h"
#include "ensemble/grid.h"
#include "ensemble/mixer.h"
#include "ensemble/refit_job.h"
#include "ensemble/selector.h"
#include "ensemble/sparse_candidate.h"

enum {
    LAYOUT = 2
};

/* The sparse candidates come first, in the order of their kinds. */
enum candidate {
    CANDIDATE_POINT = SPARSE_KINDS,
    CANDIDATE_TRACKERS,
    CANDIDATES = CANDIDATE_TRACKERS + TRACKERS,
};

static const char *const CANDIDATE_NAME[CANDIDATES] = {
    "saew-estimate",  "refit",        "saew-point",       "adagrad-slow",
    "adagrad-medium", "adagrad-fast", "adagrad-tracking",
};

enum {
    /* SAEW learns this many rows at a time, few enough to be still in the cache afterwards. */
    SLICE_ROWS = 128,
    /* The candidates' losses are for display, and dear. A prime misses most cycles in the data. */
    ROWS_PER_LOSS = 13,
    /* SAEW's estimate is too dear to read for every row. It is copied after this fraction of the
     * rows kept, or seen if none are kept, and after this many at most. A large one is dearer, and
     * waits for as many rows as it has weights. */
    REFRESH_DIVISOR = 16,
    LONGEST_REFRESH = 4096,
    LARGE_ESTIMATE = 1024,
};

/* BOA needs bounded losses, and only the trackers' margins are bounded by design: SAEW's can be far
 * off while it looks for the problem's scale, and a refit on few rows can be too. So the others are
 * mixed within this many label spreads of a tracker's, and fewer in the first rows. */
static const double LEASH = 8;
static const double EARLY_LEASH = 2;
enum {
    EARLY_ROWS = 1024,
    LEASH_HOLDER = CANDIDATE_TRACKERS + 1,
};

/* The trackers are the best predictors on the first rows, unless SAEW was given weights to start
 * from. Priors say so; after some hundred rows they no longer matter. */
static const double SAEW_PRIOR = 0.25;
static const double REFIT_PRIOR = 0.5;
static const double TRACKER_PRIOR = 1;
static const double TRACKER_PRIOR_IF_STARTED = 2.5e-4;

static const char SORTED_WITH_REFIT[] =
    "the rows are sorted by label, so the estimate is the refit on a sample of all of them and the "
    "progressive loss is too low: shuffle the rows to learn from every one";
static const char SORTED_WITHOUT_REFIT[] =
    "the rows are sorted by label, so the estimate fits only the last label seen: shuffle the rows";

struct layer {
    struct row_learner base;
    const struct settings *settings;
    bool started; /* from given weights */

    struct row_learner *saew;
    uint64_t refresh_at; /* the row before which its estimate is copied again */

    size_t slots; /* as last reserved */
    struct block cells;
    struct sparse_candidate sparse[SPARSE_KINDS];
    struct tracker tracker;

    struct stream stream;
    struct window window;
    struct referee referee;
    struct mixer mixer;
    struct mixer_candidate candidate[CANDIDATES];
};

static uint32_t layout(void)
{
    return LAYOUT;
}

static void layer_free(struct row_learner *base)
{
    struct layer *layer = (struct layer *)base;
    if (layer->saew)
        layer->saew->ops->free(layer->saew);
    block_free(&layer->cells);
    for (int kind = 0; kind < SPARSE_KINDS; kind++)
        sparse_free(&layer->sparse[kind].weights);
    tracker_free(&layer->tracker);
    window_free(&layer->window);
    free(layer);
}

static bool reserve(struct row_learner *base, size_t slots, const struct rows *rows)
{
    struct layer *layer = (struct layer *)base;
    if (!block_reserve(&layer->cells, slots, sizeof(struct cell)) ||
        !sparse_reserve(&layer->sparse[SPARSE_ESTIMATE].weights, slots) ||
        !layer->saew->ops->reserve(layer->saew, slots, rows))
        return false;
    layer->slots = slots;
    return !rows ||
           (tracker_reserve(&layer->tracker, rows->widest) && window_reserve(&layer->window, rows));
}

static uint64_t refresh_interval(const struct layer *layer)
{
    const uint64_t rows = layer->window.rows > 0 ? layer->window.rows : layer->stream.rows;
    const uint64_t usual =
        rows / REFRESH_DIVISOR < LONGEST_REFRESH ? 1 + rows / REFRESH_DIVISOR : LONGEST_REFRESH;
    const uint64_t size = layer->sparse[SPARSE_ESTIMATE].weights.size;
    return size > LARGE_ESTIMATE && size > usual ? size : usual;
}

static void refresh_estimate(struct layer *layer)
{
    double intercept = 0;
    const struct sparse estimate = layer->saew->ops->estimate(layer->saew, &intercept);
    struct sparse_candidate *copy = &layer->sparse[SPARSE_ESTIMATE];
    candidate_clear(copy, layer->cells.bytes, intercept);
    for (size_t i = 0; i < estimate.size; i++)
        if (estimate.value[i] != 0)
            candidate_append(copy, layer->cells.bytes, estimate.slot[i], estimate.value[i]);
    layer->refresh_at = layer->stream.rows + refresh_interval(layer);
}

/* A margin far from the labels' centre gets a longer leash, so that extrapolation is left alone. */
static void apply_leash(const struct layer *layer, double *margin)
{
    const bool early = layer->stream.rows < EARLY_ROWS;
    const double holder = margin[early && layer->started ? SPARSE_ESTIMATE : LEASH_HOLDER];
    const double length =
        (early ? EARLY_LEASH : LEASH) * layer->tracker.unit + fabs(holder - layer->tracker.centre);
    for (size_t k = 0; k < CANDIDATE_TRACKERS; k++)
        if (fabs(margin[k] - holder) > length)
            margin[k] = holder + copysign(length, margin[k] - holder);
}

struct margins {
    double own[CANDIDATES];
    double leashed[CANDIDATES];
    double mixture;
};

static void mix(struct layer *layer, const struct row *row, double point_margin,
                struct margins *margins)
{
    margins->own[CANDIDATE_POINT] = point_margin;
    tracker_margins(&layer->tracker, layer->cells.bytes, row, margins->own + CANDIDATE_TRACKERS);
    candidate_margins(layer->sparse, layer->cells.bytes, row, margins->own);
    for (size_t k = 0; k < CANDIDATES; k++)
        margins->leashed[k] = margins->own[k] = clip(margins->own[k], LARGEST_MARGIN);
    apply_leash(layer, margins->leashed);
    margins->mixture = mixer_mix(&layer->mixer, margins->leashed);
}

static void wake_trackers(struct layer *layer)
{
    for (size_t k = CANDIDATE_TRACKERS; k < CANDIDATES; k++)
        mixer_admit(&layer->mixer, k, layer->started ? TRACKER_PRIOR_IF_STARTED : TRACKER_PRIOR);
}

static size_t best_tracker(const struct layer *layer)
{
    size_t best = CANDIDATE_TRACKERS;
    for (size_t k = best + 1; k < CANDIDATES; k++)
        best = layer->candidate[k].weight > layer->candidate[best].weight ? k : best;
    return best;
}

static double learn_row(struct layer *layer, const struct row *row, double point_margin)
{
    const struct loss loss = layer->settings->loss;
    struct margins margins;
    mix(layer, row, point_margin, &margins);
    if (row->weight == 0)
        return margins.mixture;

    const double weight = stream_add(&layer->stream, loss, row);
    const double *own = margins.own;
    mixer_record(&layer->mixer, loss, own, margins.mixture, row->label, weight);
    mixer_learn(&layer->mixer, loss, margins.leashed, margins.mixture, row->label, weight);
    tracker_learn(&layer->tracker, layer->cells.bytes, row, weight, &layer->stream, loss);
    window_add(&layer->window, row, own[SPARSE_ESTIMATE], &layer->stream, loss);
    const struct rivals rivals = {own[SPARSE_ESTIMATE], own[SPARSE_REFIT],
                                  own[best_tracker(layer)]};
    referee_compare(&layer->referee, &rivals, row->label, weight);
    if (layer->stream.rows == 1)
        wake_trackers(layer);
    return margins.mixture;
}

static void learn_slice(struct layer *layer, const struct rows *rows, double *margin)
{
    layer->saew->ops->learn(layer->saew, rows, margin);
    for (size_t i = 0; i < rows->count; i++) {
        struct row row = row_at(rows, i);
        row.label = loss_outcome(layer->settings->loss, row.label);
        margin[i] = learn_row(layer, &row, margin[i]);
    }
}

/* Slices end where the estimate is refreshed, so the result does not depend on the batches. */
static void learn(struct row_learner *base, const struct rows *rows, double *margin)
{
    struct layer *layer = (struct layer *)base;
    for (size_t done = 0; done < rows->count;) {
        const uint64_t fresh = layer->refresh_at - layer->stream.rows;
        const struct rows slice = rows_slice(rows, done, fresh < SLICE_ROWS ? fresh : SLICE_ROWS);
        learn_slice(layer, &slice, margin + done);
        done += slice.count;
        if (layer->stream.rows == layer->refresh_at)
            refresh_estimate(layer);
    }
}

/* The margins of SAEW's point, from rows that weigh nothing and so teach it nothing. */
static void point_margins(struct layer *layer, const struct rows *rows, double *margin)
{
    static const double zeros[SLICE_ROWS];
    for (size_t done = 0; done < rows->count; done += SLICE_ROWS) {
        struct rows slice = rows_slice(rows, done, SLICE_ROWS);
        slice.label = slice.weight = zeros;
        layer->saew->ops->learn(layer->saew, &slice, margin + done);
    }
}

static bool predict(struct row_learner *base, const struct rows *rows, double *prediction)
{
    struct layer *layer = (struct layer *)base;
    if (!tracker_reserve(&layer->tracker, rows->widest) ||
        !layer->saew->ops->reserve(layer->saew, layer->slots, rows))
        return false;
    point_margins(layer, rows, prediction);

    /* After sorted rows the mixture predicts the last label, whatever the row. */
    const bool refit_only =
        layer->referee.has_refit && stream_is_sorted(&layer->stream, layer->settings->loss);
    for (size_t i = 0; i < rows->count; i++) {
        const struct row row = row_at(rows, i);
        struct margins margins;
        mix(layer, &row, prediction[i], &margins);
        prediction[i] = refit_only ? margins.own[SPARSE_REFIT] : margins.mixture;
    }
    return true;
}

static struct sparse estimate(struct row_learner *base, double *intercept)
{
    struct layer *layer = (struct layer *)base;
    if (!referee_publishes_refit(&layer->referee))
        return layer->saew->ops->estimate(layer->saew, intercept);
    *intercept = layer->sparse[SPARSE_REFIT].intercept;
    return sparse_view(&layer->sparse[SPARSE_REFIT].weights);
}

static void status(const struct row_learner *base, struct model_status *status)
{
    const struct layer *layer = (const struct layer *)base;
    layer->saew->ops->status(layer->saew, status);
    status->layer = true;
    status->window_rows = layer->window.rows;
    status->refits = layer->referee.refits;

    /* A grid has listed its learners, which share the weight of what stands for SAEW's point. */
    const bool refit_published = referee_publishes_refit(&layer->referee);
    for (size_t k = 0; k < status->candidate_count; k++) {
        status->candidate[k].weight *= layer->candidate[CANDIDATE_POINT].weight;
        status->candidate[k].published = false;
    }
    const bool has_grid = status->candidate_count > 0;
    for (size_t k = 0; k < CANDIDATES; k++) {
        if ((k == SPARSE_REFIT && !layer->referee.has_refit) || (k == CANDIDATE_POINT && has_grid))
            continue;
        struct model_candidate *listed = &status->candidate[status->candidate_count++];
        mixer_describe(&layer->mixer, k, listed);
        snprintf(listed->name, sizeof listed->name, "%s", CANDIDATE_NAME[k]);
        listed->published = k == (refit_published ? SPARSE_REFIT : SPARSE_ESTIMATE);
    }
    if (stream_is_sorted(&layer->stream, layer->settings->loss))
        status->warning[status->warning_count++] =
            layer->referee.has_refit ? SORTED_WITH_REFIT : SORTED_WITHOUT_REFIT;
}

static size_t memory(const struct row_learner *base)
{
    const struct layer *layer = (const struct layer *)base;
    return sizeof *layer + layer->saew->ops->memory(layer->saew) + layer->cells.size +
           candidate_memory(&layer->sparse[SPARSE_ESTIMATE]) +
           candidate_memory(&layer->sparse[SPARSE_REFIT]) + layer->tracker.entries.size +
           window_memory(&layer->window);
}

static void transfer(struct row_learner *base, size_t slots, struct archive *archive)
{
    struct layer *layer = (struct layer *)base;
    layer->saew->ops->transfer(layer->saew, slots, archive);
    archive_flag(archive, &layer->started);
    stream_transfer(&layer->stream, archive);
    archive_u64(archive, &layer->refresh_at, 1);
    archive_require(archive, layer->refresh_at > layer->stream.rows, "the layer's next refresh");
    for (int kind = 0; kind < SPARSE_KINDS; kind++)
        candidate_transfer(&layer->sparse[kind], layer->cells.bytes, slots, archive);
    tracker_transfer(&layer->tracker, layer->cells.bytes, slots, archive);
    window_transfer(&layer->window, slots, layer->settings->loss, archive);
    referee_transfer(&layer->referee, archive);
    mixer_transfer(&layer->mixer, archive);
}

static bool refit_due(const struct row_learner *base)
{
    return referee_refit_is_due(&((const struct layer *)base)->referee);
}

static bool refit_pays(const struct row_learner *base, bool rows_are_over)
{
    return referee_refit_pays(&((const struct layer *)base)->referee, rows_are_over);
}

static const char *why_no_refit(const struct layer *layer)
{
    if (layer->settings->window == 0)
        return "window is 0, so no rows are kept to refit on";
    return layer->window.rows == 0 ? "there are no rows to refit on yet" : NULL;
}

static int take_refit(struct row_learner *base, size_t most_bytes, struct refit_job **job,
                      saew_error *error)
{
    struct layer *layer = (struct layer *)base;
    if (why_no_refit(layer))
        return error_set(error, SAEW_INVALID, "%s", why_no_refit(layer));
    const struct job_order order = {.window = &layer->window,
                                    .stream = &layer->stream,
                                    .settings = layer->settings,
                                    .slots = layer->slots,
                                    .estimate_size = layer->sparse[SPARSE_ESTIMATE].weights.size,
                                    .memory = most_bytes};
    *job = job_new(&order);
    return *job ? SAEW_OK : error_no_memory(error);
}

static int prepare_refit(struct row_learner *base, size_t slots, const void *result, size_t size,
                         saew_error *error)
{
    struct layer *layer = (struct layer *)base;
    if (why_no_refit(layer))
        return error_set(error, SAEW_INVALID, "%s", why_no_refit(layer));
    const int code = verdict_check(result, size, layer->settings, slots, layer->stream.rows, error);
    if (code)
        return code;
    const bool reserved =
        sparse_reserve(&layer->sparse[SPARSE_REFIT].weights, verdict_decode(result).size);
    return reserved ? SAEW_OK : error_no_memory(error);
}

static void apply_refit(struct row_learner *base, const void *result, size_t size)
{
    (void)size;
    struct layer *layer = (struct layer *)base;
    const struct verdict verdict = verdict_decode(result);
    referee_receive(&layer->referee, &verdict, layer->started);
    if (!verdict.fitted)
        return;
    struct sparse_candidate *refit = &layer->sparse[SPARSE_REFIT];
    candidate_clear(refit, layer->cells.bytes, verdict.intercept);
    for (size_t i = 0; i < verdict.size; i++) {
        uint32_t slot = 0;
        const double weight = verdict_weight(result, i, &slot);
        candidate_append(refit, layer->cells.bytes, slot, weight);
    }
    mixer_admit(&layer->mixer, SPARSE_REFIT, REFIT_PRIOR);
}

static const struct row_learner_ops LAYER_OPS = {
    .layout = layout,
    .free = layer_free,
    .reserve = reserve,
    .learn = learn,
    .predict = predict,
    .estimate = estimate,
    .status = status,
    .memory = memory,
    .transfer = transfer,
    .refit_due = refit_due,
    .refit_pays = refit_pays,
    .take_refit = take_refit,
    .prepare_refit = prepare_refit,
    .apply_refit = apply_refit,
};

struct row_learner *layer_new(const struct settings *settings)
{
    struct layer *layer = malloc(sizeof *layer);
    if (!layer)
        return NULL;
    *layer = (struct layer){
        .base.ops = &LAYER_OPS,
        .settings = settings,
        .started = settings->start.size > 0 || settings->start_intercept != 0,
        .saew =
            SCHEDULES[settings->schedule].grid_layout ? grid_new(settings) : plain_new(settings),
        .sparse = {{.kind = SPARSE_ESTIMATE}, {.kind = SPARSE_REFIT}},
        .window.most_rows = settings->window,
    };
    if (!layer->saew || !reserve(&layer->base, settings->slots, NULL)) {
        layer_free(&layer->base);
        return NULL;
    }
    layer->base.slot_bytes =
        layer->saew->slot_bytes + sizeof(struct cell) + sizeof(uint32_t) + sizeof(double);
    referee_init(&layer->referee, settings, &layer->stream, &layer->window);
    mixer_init(&layer->mixer, layer->candidate, CANDIDATES, ROWS_PER_LOSS);
    mixer_admit(&layer->mixer, SPARSE_ESTIMATE, SAEW_PRIOR);
    mixer_admit(&layer->mixer, CANDIDATE_POINT, SAEW_PRIOR);
    refresh_estimate(layer);
    return &layer->base;
}
