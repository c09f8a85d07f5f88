/* The ensemble. Every candidate predicts each row before learning it, BOA mixes their
 * margins into the model's prediction, and the better of the two sparse candidates is published.
 *
 * SAEW runs inside as a row learner of its own, exactly as it would with the ensemble off. */
#include <stdio.h>
#include <stdlib.h>

#include "ensemble/clamp.h"
#include "ensemble/grid.h"
#include "ensemble/refits.h"
#include "ensemble/spreads.h"

enum {
    LAYOUT = 2
};

static const char *const CANDIDATE_NAME[CANDIDATES] = {
    "saew-estimate",  "refit",        "saew-point",       "adagrad-slow",
    "adagrad-medium", "adagrad-fast", "adagrad-tracking",
};

enum {
    /* SAEW learns this many rows at a time, few enough to be still in the cache afterwards. */
    SLICE_ROWS = 128,
    /* The candidates' losses are only for display, so they are taken on one row in this many. It is
     * prime, so as not to fall in step with a period in the data. */
    ROWS_PER_LOSS = 13,
};

static uint32_t layout(void)
{
    return LAYOUT;
}

static void ensemble_free(struct row_learner *base)
{
    struct ensemble *ensemble = (struct ensemble *)base;
    if (ensemble->saew)
        ensemble->saew->ops->free(ensemble->saew);
    pair_free(&ensemble->sparse);
    start_free(&ensemble->start);
    window_free(&ensemble->window);
    groups_free(&ensemble->groups);
    sparse_free(&ensemble->replayed);
    free(ensemble);
}

static bool reserve(struct row_learner *base, size_t slots, const struct row_batch *rows)
{
    struct ensemble *ensemble = (struct ensemble *)base;
    struct row_batch widest = {.widest = ensemble->window.widest};
    if (rows && rows->widest > widest.widest)
        widest.widest = rows->widest;
    if (!pair_reserve(&ensemble->sparse, slots) ||
        !ensemble->saew->ops->reserve(ensemble->saew, slots, &widest))
        return false;
    ensemble->slots = slots;
    block_touch(&ensemble->sparse.cells, &ensemble->most_slots, slots, sizeof(struct cell));
    return !rows || (sparse_reserve(&ensemble->replayed, widest.widest) &&
                     window_reserve(&ensemble->window, rows));
}

static void refresh_estimate(struct ensemble *ensemble)
{
    double intercept = 0;
    const struct sparse estimate = ensemble->saew->ops->estimate(ensemble->saew, &intercept);
    pair_copy_estimate(&ensemble->sparse, estimate, intercept);
    ensemble->replays = ensemble->window.rows > 0 && labels_come_in_runs(&ensemble->stats);
    refits_review(ensemble);
    ensemble->refresh_at =
        selector_next_refresh(&ensemble->selector, ensemble->sparse.weights[SPARSE_ESTIMATE].size);
}

struct margins {
    double own[CANDIDATES];
    double clamped[CANDIDATES];
    double mixture;
};

/* `shifted` is the row as start_shift() leaves it. */
static void mix(struct ensemble *ensemble, const struct row *row, const struct row *shifted,
                double point_margin, struct margins *margins)
{
    margins->own[CANDIDATE_POINT] = point_margin;
    adagrad_margins(&ensemble->adagrad, ensemble->sparse.cells.bytes, shifted,
                    margins->own + CANDIDATE_ADAGRAD);
    pair_margins(&ensemble->sparse, row, false, margins->own);
    for (size_t k = 0; k < CANDIDATES; k++)
        margins->clamped[k] = margins->own[k] = clip(margins->own[k], LARGEST_MARGIN);
    const double width = clamp_width(ensemble->stats.rows, ensemble->settings->loss,
                                     ensemble->candidate[SPARSE_REFIT].weight);
    clamp_margins(margins->clamped, CANDIDATE_ADAGRAD, margins->own[CLAMP_REFERENCE],
                  shifted->offset, width, &ensemble->adagrad);
    margins->mixture = mixer_mix(&ensemble->mixer, margins->clamped);
}

/* Teaches the row whose margins were last found to all but SAEW. */
static void teach(struct ensemble *ensemble, const struct row *shifted,
                  const struct margins *margins, double weight)
{
    const struct loss loss = ensemble->settings->loss;
    const double *own = margins->own, label = shifted->label;
    selector_compare(&ensemble->selector, own[SPARSE_ESTIMATE], own[SPARSE_REFIT], label, weight);
    mixer_record(&ensemble->mixer, loss, own, margins->mixture, label, weight);
    mixer_learn(&ensemble->mixer, loss, margins->clamped, margins->mixture, label, weight);
    adagrad_learn(&ensemble->adagrad, ensemble->sparse.cells.bytes, shifted, weight,
                  &ensemble->stats, loss);
    for (size_t k = CANDIDATE_ADAGRAD; ensemble->stats.rows == 1 && k < CANDIDATES; k++)
        mixer_admit(&ensemble->mixer, k, ADAGRAD_PRIOR);
}

/* Teaches a row from the newer half of the window, so that the learners see the labels mixed. */
static void replay(struct ensemble *ensemble)
{
    const struct window *window = &ensemble->window;
    const size_t half = window->most_rows / 2 + 1, span = window->rows < half ? window->rows : half;
    const uint64_t fraction = ensemble->stats.rows * GOLDEN_FRACTION >> 32;
    const struct kept_row *kept = window_row(window, window->rows - 1 - (fraction * span >> 32));
    struct row shifted = kept_row_view(kept);
    ensemble->replayed.size = 0;
    for (size_t i = 0; i < shifted.size; i++)
        if (window_value(window, kept, i) != 0)
            sparse_append(&ensemble->replayed, shifted.slot[i], shifted.value[i]);
    shifted.size = ensemble->replayed.size;
    shifted.slot = ensemble->replayed.slot.bytes;
    shifted.value = ensemble->replayed.value.bytes;

    const struct row row = start_unshift(&ensemble->start, shifted);
    const struct row_batch one = {.count = 1,
                                  .widest = row.size,
                                  .start = (const uint64_t[]){0, row.size},
                                  .slot = row.slot,
                                  .value = row.value,
                                  .label = &row.label,
                                  .weight = &row.weight,
                                  .offset = &row.offset};
    double point_margin = 0;
    ensemble->saew->ops->learn(ensemble->saew, &one, &point_margin);
    struct margins margins;
    mix(ensemble, &row, &shifted, point_margin, &margins);
    teach(ensemble, &shifted, &margins, row_weights_relative(&ensemble->stats.weights, row.weight));
}

static double learn_row(struct ensemble *ensemble, const struct row *row, double point_margin,
                        double *estimate_margin)
{
    struct margins margins;
    const struct row shifted = start_shift(&ensemble->start, *row);
    mix(ensemble, row, &shifted, point_margin, &margins);
    if (estimate_margin)
        *estimate_margin =
            margins.own[selector_publishes_refit(&ensemble->selector) ? SPARSE_REFIT
                                                                      : SPARSE_ESTIMATE];
    if (row->weight == 0)
        return margins.mixture;

    const double weight = row_stats_add(&ensemble->stats, ensemble->settings->loss, &shifted);
    const double *own = margins.own;
    window_add(&ensemble->window, &shifted, ensemble->stats.rows, own[SPARSE_ESTIMATE],
               margins.mixture);
    if (ensemble->replays)
        replay(ensemble);
    else
        teach(ensemble, &shifted, &margins, weight);
    return margins.mixture;
}

/* The margins of SAEW's point, from rows that weigh nothing and so teach it nothing. */
static void point_margins(struct ensemble *ensemble, const struct row_batch *rows, double *margin)
{
    static const double zeros[SLICE_ROWS];
    for (size_t done = 0; done < rows->count; done += SLICE_ROWS) {
        struct row_batch slice = row_batch_slice(rows, done, SLICE_ROWS);
        slice.label = slice.weight = zeros;
        ensemble->saew->ops->learn(ensemble->saew, &slice, margin + done);
    }
}

static void learn_slice(struct ensemble *ensemble, const struct row_batch *rows, double *margin)
{
    if (ensemble->replays)
        point_margins(ensemble, rows, margin);
    else
        ensemble->saew->ops->learn(ensemble->saew, rows, margin);
    for (size_t i = 0; i < rows->count; i++) {
        struct row row = row_at(rows, i);
        row.label = loss_outcome(ensemble->settings->loss, row.label);
        margin[i] = learn_row(ensemble, &row, margin[i],
                              rows->estimate_margin ? rows->estimate_margin + i : NULL);
    }
}

/* Slices end where the estimate is refreshed, so the result does not depend on the batches. */
static void learn(struct row_learner *base, const struct row_batch *rows, double *margin)
{
    struct ensemble *ensemble = (struct ensemble *)base;
    for (size_t done = 0; done < rows->count;) {
        const uint64_t fresh = ensemble->replays ? 1 : ensemble->refresh_at - ensemble->stats.rows;
        const struct row_batch slice =
            row_batch_slice(rows, done, fresh < SLICE_ROWS ? fresh : SLICE_ROWS);
        learn_slice(ensemble, &slice, margin + done);
        done += slice.count;
        if (ensemble->stats.rows == ensemble->refresh_at)
            refresh_estimate(ensemble);
    }
}

static bool predict(struct row_learner *base, const struct row_batch *rows, double *prediction)
{
    struct ensemble *ensemble = (struct ensemble *)base;
    const bool refit_only = selector_trusts_only_refit(&ensemble->selector);
    const bool by_group = !refit_only && selector_publishes_refit(&ensemble->selector);
    if (!ensemble->saew->ops->reserve(ensemble->saew, ensemble->slots, rows) ||
        (by_group && !groups_update(&ensemble->groups, &ensemble->window, ensemble->slots)))
        return false;
    point_margins(ensemble, rows, prediction);

    for (size_t i = 0; i < rows->count; i++) {
        const struct row row = row_at(rows, i);
        const struct row shifted = start_shift(&ensemble->start, row);
        struct margins margins;
        mix(ensemble, &row, &shifted, prediction[i], &margins);
        const bool is_past = by_group && groups_row_is_past(&ensemble->groups, &ensemble->window,
                                                            ensemble->sparse.cells.bytes, &row);
        /* A group may be returning, as in a second week, and a young refit can be too sure. */
        prediction[i] = refit_only ? margins.own[SPARSE_REFIT]
                        : is_past  ? margins.clamped[SPARSE_REFIT]
                                   : margins.mixture;
    }
    return true;
}

static struct sparse estimate(struct row_learner *base, double *intercept)
{
    struct ensemble *ensemble = (struct ensemble *)base;
    if (selector_publishes_refit(&ensemble->selector)) {
        *intercept = ensemble->sparse.intercept[SPARSE_REFIT];
        return sparse_view(&ensemble->sparse.weights[SPARSE_REFIT]);
    }
    /* Until SAEW has anything to say, the labels' centre is a better answer than 0. */
    const struct sparse weights = ensemble->saew->ops->estimate(ensemble->saew, intercept);
    if (*intercept == 0 && weights.size == 0)
        *intercept = ensemble->adagrad.centre;
    return weights;
}

static bool assess(const struct row_learner *base, size_t output, struct sparse weights,
                   struct assessment *assessment)
{
    const struct ensemble *ensemble = (const struct ensemble *)base;
    if (ensemble->settings->schedule == SCHEDULE_AUTO &&
        !ensemble->saew->ops->assess(ensemble->saew, output, weights, assessment))
        return false;
    if (selector_publishes_refit(&ensemble->selector))
        pair_assess_refit(&ensemble->sparse, weights, assessment);
    else if (!loss_entry(ensemble->settings->loss)->of_residual &&
             selector_refit_stands(&ensemble->selector))
        pair_lend_assessments(&ensemble->sparse, weights, assessment);
    return window_fill_spreads(&ensemble->window, weights, assessment);
}

static void visit_support(struct row_learner *base, weights_visitor *visit, void *context)
{
    struct ensemble *ensemble = (struct ensemble *)base;
    ensemble->saew->ops->visit_support(ensemble->saew, visit, context);
    for (int kind = 0; kind < SPARSE_KINDS; kind++)
        visit(context, sparse_view(&ensemble->sparse.weights[kind]));
}

static void free_slot(struct row_learner *base, uint32_t slot)
{
    struct ensemble *ensemble = (struct ensemble *)base;
    ensemble->saew->ops->free_slot(ensemble->saew, slot);
    pair_forget(&ensemble->sparse, slot);
    start_free_slot(&ensemble->start, slot);
    window_evict(&ensemble->window, slot, ensemble->stats.rows);
}

static void status(const struct row_learner *base, struct model_status *status)
{
    const struct ensemble *ensemble = (const struct ensemble *)base;
    ensemble->saew->ops->status(ensemble->saew, status);

    /* A grid has listed its learners, which share the weight of what stands for SAEW's point. */
    const bool refit_published = selector_publishes_refit(&ensemble->selector);
    for (size_t k = 0; k < status->candidate_count; k++) {
        status->candidate[k].weight *= ensemble->candidate[CANDIDATE_POINT].weight;
        status->candidate[k].published = false;
    }
    const bool has_grid = status->candidate_count > 0;
    for (size_t k = 0; k < CANDIDATES; k++) {
        if ((k == SPARSE_REFIT && !ensemble->selector.has_refit) ||
            (k == CANDIDATE_POINT && has_grid))
            continue;
        struct model_candidate *listed = &status->candidate[status->candidate_count++];
        mixer_describe(&ensemble->mixer, k, listed);
        snprintf(listed->name, sizeof listed->name, "%s", CANDIDATE_NAME[k]);
        listed->published = k == (refit_published ? SPARSE_REFIT : SPARSE_ESTIMATE);
    }
    selector_describe(&ensemble->selector, status);
}

static size_t memory(const struct row_learner *base)
{
    const struct ensemble *ensemble = (const struct ensemble *)base;
    return sizeof *ensemble + ensemble->saew->ops->memory(ensemble->saew) +
           pair_memory(&ensemble->sparse) + ensemble->start.weights.size +
           window_memory(&ensemble->window) + ensemble->replayed.slot.size +
           ensemble->replayed.value.size;
}

static void transfer(struct row_learner *base, size_t slots, struct archive *archive)
{
    struct ensemble *ensemble = (struct ensemble *)base;
    ensemble->saew->ops->transfer(ensemble->saew, slots, archive);
    start_transfer(&ensemble->start, slots, archive);
    row_stats_transfer(&ensemble->stats, archive);
    archive_u64(archive, &ensemble->refresh_at, 1);
    archive_require(archive, ensemble->refresh_at > ensemble->stats.rows,
                    "the ensemble's next refresh");
    pair_transfer(&ensemble->sparse, slots, archive);
    adagrad_transfer(&ensemble->adagrad, ensemble->sparse.cells.bytes, slots, archive);
    window_transfer(&ensemble->window, slots, ensemble->settings->loss, archive);
    if (!archive_loads_old(archive, PART_HISTORY, &ensemble->window))
        history_transfer(&ensemble->window.history, UINT64_MAX, slots, ensemble->settings->loss,
                         archive);
    if (!archive_loads_old(archive, PART_REPLAYS, NULL))
        archive_flag(archive, &ensemble->replays);
    archive_require(archive, !ensemble->replays || ensemble->window.rows > 0, "the rows to replay");
    selector_transfer(&ensemble->selector, archive);
    mixer_transfer(&ensemble->mixer, archive);
    archive_loads_old(archive, PART_REST, NULL);
}

static const struct row_learner_ops ENSEMBLE_OPS = {
    .layout = layout,
    .free = ensemble_free,
    .reserve = reserve,
    .learn = learn,
    .predict = predict,
    .estimate = estimate,
    .assess = assess,
    .visit_support = visit_support,
    .free_slot = free_slot,
    .status = status,
    .memory = memory,
    .transfer = transfer,
    .refit_due = refits_due,
    .refit_pays = refits_pay,
    .take_refit = refits_take,
    .prepare_refit = refits_prepare,
    .apply_refit = refits_apply,
};

struct row_learner *ensemble_new(const struct settings *settings)
{
    struct ensemble *ensemble = malloc(sizeof *ensemble);
    if (!ensemble)
        return NULL;
    *ensemble = (struct ensemble){
        .base.ops = &ENSEMBLE_OPS,
        .base.window = &ensemble->window,
        .settings = settings,
        .saew =
            SCHEDULES[settings->schedule].grid_layout ? grid_new(settings) : plain_new(settings),
        .window = {.most_rows = settings->window,
                   .history.two_classes = loss_entry(settings->loss)->two_classes},
    };
    if (!ensemble->saew || !start_init(&ensemble->start, settings) ||
        !reserve(&ensemble->base, settings->slots, NULL)) {
        ensemble_free(&ensemble->base);
        return NULL;
    }
    ensemble->base.slot_bytes =
        ensemble->saew->slot_bytes + sizeof(struct cell) + sizeof(uint32_t) + sizeof(double);
    selector_init(&ensemble->selector, settings, &ensemble->stats, &ensemble->window);
    mixer_init(&ensemble->mixer, ensemble->candidate, CANDIDATES, ROWS_PER_LOSS);
    mixer_admit(&ensemble->mixer, SPARSE_ESTIMATE, SAEW_PRIOR);
    mixer_admit(&ensemble->mixer, CANDIDATE_POINT, SAEW_PRIOR);
    refresh_estimate(ensemble);
    return &ensemble->base;
}
