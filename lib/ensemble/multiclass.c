#include "ensemble/multiclass.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/error.h"
#include "ensemble/refit_job.h"
#include "ensemble/selector.h"
#include "ensemble/sparse_pair.h"
#include "ensemble/spreads.h"
#include "loss/softmax.h"

enum {
    LAYOUT = 1
};

/* All that one class has of its own. */
struct member {
    struct affine affine;
    struct sparse_pair sparse;
};

struct multiclass {
    struct row_learner base;
    const struct settings *settings;
    size_t classes, reserved;
    struct block members;
    size_t slots; /* as last reserved */
    uint64_t refresh_at;

    struct row_stats stats;
    struct window window;
    struct selector selector;

    struct block point, gradient; /* of one row */
    struct block predictions;
};

/* One row's margins, by class. */
struct class_margins {
    double point[MODEL_MOST_CLASSES];
    double sparse[SPARSE_KINDS][MODEL_MOST_CLASSES];
};

static struct member *member_at(const struct multiclass *all, size_t place)
{
    return (struct member *)all->members.bytes + place;
}

static bool keeps_rows(const struct multiclass *all)
{
    return all->window.most_rows > 0;
}

static void free_member(struct member *member)
{
    affine_free(&member->affine);
    pair_free(&member->sparse);
}

static void multiclass_free(struct row_learner *base)
{
    struct multiclass *all = (struct multiclass *)base;
    for (size_t k = 0; k < all->reserved; k++)
        free_member(member_at(all, k));
    block_free(&all->members);
    block_free(&all->point);
    block_free(&all->gradient);
    block_free(&all->predictions);
    window_free(&all->window);
    free(all);
}

bool multiclass_reserve(struct row_learner *learner, size_t classes, const struct settings *start)
{
    struct multiclass *all = (struct multiclass *)learner;
    while (all->reserved > classes)
        free_member(member_at(all, --all->reserved));
    if (!block_reserve(&all->members, classes, sizeof(struct member)))
        return false;
    for (; all->reserved < classes; all->reserved++) {
        struct member *member = member_at(all, all->reserved);
        *member = (struct member){0};
        if (!affine_init(&member->affine, start ? start : all->settings, true)) {
            free_member(member);
            return false;
        }
        member->affine.settings = all->settings;
    }
    const size_t cell_bytes = keeps_rows(all) ? sizeof(struct cell) : 0;
    learner->slot_bytes = (classes ? classes : 1) * (AFFINE_SLOT_BYTES + cell_bytes);
    return true;
}

static bool reserve(struct row_learner *base, size_t slots, const struct row_batch *rows)
{
    struct multiclass *all = (struct multiclass *)base;
    for (size_t k = 0; k < all->reserved; k++) {
        struct member *member = member_at(all, k);
        if (!affine_reserve(&member->affine, slots, rows ? rows->widest : 0))
            return false;
        if (keeps_rows(all) && !pair_reserve(&member->sparse, slots))
            return false;
    }
    all->slots = slots;
    return !rows || (block_reserve(&all->point, rows->widest, sizeof(double)) &&
                     block_reserve(&all->gradient, rows->widest, sizeof(double)) &&
                     block_reserve(&all->predictions, rows->count, sizeof(double)) &&
                     window_reserve(&all->window, rows));
}

/* A refit says nothing of a class that began after it. */
void multiclass_begin(struct row_learner *learner, size_t classes)
{
    struct multiclass *all = (struct multiclass *)learner;
    if (classes <= all->classes)
        return;
    all->classes = classes;
    selector_withdraw(&all->selector);
}

size_t multiclass_begun(const struct row_learner *learner)
{
    return ((const struct multiclass *)learner)->classes;
}

struct affine *multiclass_learner(struct row_learner *learner, size_t place)
{
    return &member_at((struct multiclass *)learner, place)->affine;
}

static void refresh_estimates(struct multiclass *all)
{
    size_t largest = 0;
    for (size_t k = 0; k < all->classes; k++) {
        struct member *member = member_at(all, k);
        double intercept = 0;
        const struct sparse estimate = affine_estimate(&member->affine, &intercept);
        pair_copy_estimate(&member->sparse, estimate, intercept);
        const size_t size = member->sparse.weights[SPARSE_ESTIMATE].size;
        largest = size > largest ? size : largest;
    }
    all->refresh_at = selector_next_refresh(&all->selector, largest);
}

static void find_margins(struct multiclass *all, const struct row *row,
                         struct class_margins *margins)
{
    double *point = all->point.bytes;
    for (size_t k = 0; k < all->classes; k++) {
        const struct member *member = member_at(all, k);
        affine_point(&member->affine, row->slot, row->size, point);
        double margin = affine_point_intercept(&member->affine);
        for (size_t i = 0; i < row->size; i++)
            margin += point[i] * row->value[i];
        margins->point[k] = clip(margin, LARGEST_MARGIN);
        if (!keeps_rows(all))
            continue;
        double sparse[SPARSE_KINDS];
        pair_margins(&member->sparse, row, true, sparse);
        for (int kind = 0; kind < SPARSE_KINDS; kind++)
            margins->sparse[kind][k] = sparse[kind];
    }
}

/* The slope in a class's margin is its probability, less 1 for the row's own. */
static void update_members(struct multiclass *all, const struct row *row, bool dense,
                           const double *probability, double weight)
{
    double *value = all->gradient.bytes;
    struct learner_gradient gradient = {
        .size = row->size, .slot = dense ? NULL : row->slot, .value = value, .count = 1};
    for (size_t k = 0; k < all->classes; k++) {
        const double slope = weight * (probability[k] - (row->label == (double)k));
        for (size_t i = 0; i < row->size; i++)
            value[i] = slope * row->value[i];
        gradient.curvature = weight * probability[k] * (1 - probability[k]);
        affine_update(&member_at(all, k)->affine, gradient, slope);
    }
}

static void keep_row(struct multiclass *all, const struct row *row,
                     const struct class_margins *margins, double weight)
{
    const size_t own = (size_t)row->label;
    const double estimate = softmax_log_odds(margins->sparse[SPARSE_ESTIMATE], all->classes, own);
    const double refit = softmax_log_odds(margins->sparse[SPARSE_REFIT], all->classes, own);
    window_add(&all->window, row, all->stats.rows, estimate, estimate);
    selector_compare(&all->selector, estimate, refit, row->label, weight);
    if (all->stats.rows >= all->refresh_at)
        refresh_estimates(all);
}

static void learn(struct row_learner *base, const struct row_batch *rows, double *margin)
{
    struct multiclass *all = (struct multiclass *)base;
    struct class_margins margins;
    for (size_t i = 0; i < rows->count; i++) {
        const struct row row = row_at(rows, i);
        multiclass_begin(base, (size_t)row.label + 1);
        find_margins(all, &row, &margins);
        const double *used =
            !keeps_rows(all)
                ? margins.point
                : margins.sparse[selector_publishes_refit(&all->selector) ? SPARSE_REFIT
                                                                          : SPARSE_ESTIMATE];
        margin[i] = softmax_log_odds(used, all->classes, (size_t)row.label);
        if (keeps_rows(all) && rows->estimate_margin)
            rows->estimate_margin[i] = margin[i];
        ((double *)all->predictions.bytes)[i] = (double)softmax_likeliest(used, all->classes);
        if (row.weight == 0)
            continue;
        const double weight = row_stats_add(&all->stats, all->settings->loss, &row);
        softmax(margins.point, all->classes);
        update_members(all, &row, rows->dense, margins.point, weight);
        if (keeps_rows(all))
            keep_row(all, &row, &margins, weight);
    }
}

const double *multiclass_predictions(const struct row_learner *learner)
{
    return ((const struct multiclass *)learner)->predictions.bytes;
}

struct sparse multiclass_estimate(struct row_learner *learner, size_t place, double *intercept)
{
    struct multiclass *all = (struct multiclass *)learner;
    struct member *member = member_at(all, place);
    if (!selector_publishes_refit(&all->selector))
        return affine_estimate(&member->affine, intercept);
    *intercept = member->sparse.intercept[SPARSE_REFIT];
    return sparse_view(&member->sparse.weights[SPARSE_REFIT]);
}

static bool assess(const struct row_learner *base, size_t output, struct sparse weights,
                   struct assessment *assessment)
{
    const struct multiclass *all = (const struct multiclass *)base;
    const struct member *member = member_at(all, output);
    if (!selector_publishes_refit(&all->selector))
        return affine_assess(&member->affine, weights, assessment);
    pair_assess_refit(&member->sparse, weights, assessment);
    return window_fill_spreads(&all->window, weights, assessment);
}

static void visit_support(struct row_learner *base, weights_visitor *visit, void *context)
{
    const struct multiclass *all = (struct multiclass *)base;
    for (size_t k = 0; k < all->classes; k++) {
        struct member *member = member_at(all, k);
        double intercept = 0;
        visit(context, affine_estimate(&member->affine, &intercept));
        for (int kind = 0; kind < SPARSE_KINDS; kind++)
            visit(context, sparse_view(&member->sparse.weights[kind]));
    }
}

static void free_slot(struct row_learner *base, uint32_t slot)
{
    struct multiclass *all = (struct multiclass *)base;
    for (size_t k = 0; k < all->classes; k++) {
        struct member *member = member_at(all, k);
        affine_free_slot(&member->affine, slot);
        if (keeps_rows(all))
            pair_forget(&member->sparse, slot);
    }
    window_evict(&all->window, slot, all->stats.rows);
}

/* The sessions shown are those of the first class. */
static void status(const struct row_learner *base, struct model_status *status)
{
    const struct multiclass *all = (const struct multiclass *)base;
    if (all->classes)
        affine_status(&member_at(all, 0)->affine, status);
    if (all->settings->layer && (all->stats.rows || !all->classes))
        selector_describe(&all->selector, status);
}

static size_t memory(const struct row_learner *base)
{
    const struct multiclass *all = (const struct multiclass *)base;
    size_t bytes = sizeof *all + all->members.size + all->point.size + all->gradient.size +
                   all->predictions.size + window_memory(&all->window);
    for (size_t k = 0; k < all->reserved; k++) {
        const struct member *member = member_at(all, k);
        bytes += affine_memory(&member->affine) + pair_memory(&member->sparse);
    }
    return bytes;
}

static bool is_class(const struct multiclass *all, const struct kept_row *row)
{
    return row->label >= 0 && row->label < (double)all->classes;
}

static bool labels_are_classes(const struct multiclass *all)
{
    bool valid = true;
    for (size_t i = 0; i < all->window.rows; i++)
        valid = valid && is_class(all, window_row(&all->window, i));
    for (const struct kept_row *row = NULL; (row = history_next(&all->window.history, row));)
        valid = valid && is_class(all, row);
    return valid;
}

/* Its classes have begun already. */
static void transfer(struct row_learner *base, size_t slots, struct archive *archive)
{
    struct multiclass *all = (struct multiclass *)base;
    for (size_t k = 0; k < all->classes; k++) {
        struct member *member = member_at(all, k);
        member->affine.learner->ops->transfer(member->affine.learner, archive);
        if (keeps_rows(all))
            pair_transfer(&member->sparse, slots, archive);
    }
    archive_u64(archive, &all->refresh_at, 1);
    row_stats_transfer(&all->stats, archive);
    window_transfer(&all->window, slots, all->settings->loss, archive);
    if (!archive_loads_old(archive, PART_CLASS_HISTORY, NULL))
        history_transfer(&all->window.history, UINT64_MAX, slots, all->settings->loss, archive);
    selector_transfer(&all->selector, archive);
    if (archive_loading(archive) && archive_ok(archive))
        archive_require(archive, labels_are_classes(all), "the class of a kept row");
}

static bool refit_due(const struct row_learner *base)
{
    return selector_refit_is_due(&((const struct multiclass *)base)->selector);
}

static bool refit_pays(const struct row_learner *base, bool rows_are_over)
{
    return selector_refit_pays(&((const struct multiclass *)base)->selector, rows_are_over, false);
}

static int take_refit(struct row_learner *base, size_t most_bytes, struct refit_job **job,
                      saew_error *error)
{
    struct multiclass *all = (struct multiclass *)base;
    if (selector_check_window(&all->selector, error))
        return SAEW_INVALID;
    *job = job_new(&(struct job_order){.window = &all->window,
                                       .stats = &all->stats,
                                       .settings = all->settings,
                                       .slots = all->slots,
                                       .memory = most_bytes,
                                       .classes = all->classes});
    return *job ? SAEW_OK : error_no_memory(error);
}

static int prepare_refit(struct row_learner *base, size_t slots, const void *result, size_t size,
                         saew_error *error)
{
    struct multiclass *all = (struct multiclass *)base;
    if (selector_check_window(&all->selector, error) ||
        refit_result_check(result, size, all->classes, all->settings, slots, all->stats.rows,
                           error))
        return SAEW_INVALID;
    for (size_t at = 0, k = 0; at < size; k++) {
        const size_t nonzeros = refit_result_decode((const char *)result + at).size;
        if (!pair_reserve_refit(&member_at(all, k)->sparse, nonzeros))
            return error_no_memory(error);
        at += refit_result_length((const char *)result + at);
    }
    return SAEW_OK;
}

static double refit_log_odds(const void *context, const struct row *row)
{
    const struct multiclass *all = context;
    struct class_margins margins;
    for (size_t k = 0; k < all->classes; k++) {
        double sparse[SPARSE_KINDS];
        pair_margins(&member_at(all, k)->sparse, row, true, sparse);
        margins.sparse[SPARSE_REFIT][k] = sparse[SPARSE_REFIT];
    }
    return softmax_log_odds(margins.sparse[SPARSE_REFIT], all->classes, (size_t)row->label);
}

static void apply_refit(struct row_learner *base, const void *result, size_t size)
{
    struct multiclass *all = (struct multiclass *)base;
    const struct refit_result first = refit_result_decode(result);
    if (!selector_receive(&all->selector, &first, 0))
        return;
    size_t classes = 0;
    for (size_t at = 0; at < size; classes++) {
        struct member *member = member_at(all, classes);
        pair_take_refit(&member->sparse, &all->window, (const char *)result + at);
        at += refit_result_length((const char *)result + at);
    }
    if (classes < all->classes)
        selector_withdraw(&all->selector);
    else
        selector_catch_up(&all->selector, first.rows_seen, refit_log_odds, all);
}

static uint32_t layout(void)
{
    return LAYOUT;
}

static const struct row_learner_ops MULTICLASS_OPS = {
    .layout = layout,
    .free = multiclass_free,
    .reserve = reserve,
    .learn = learn,
    .assess = assess,
    .visit_support = visit_support,
    .free_slot = free_slot,
    .status = status,
    .memory = memory,
    .transfer = transfer,
    .refit_due = refit_due,
    .refit_pays = refit_pays,
    .take_refit = take_refit,
    .prepare_refit = prepare_refit,
    .apply_refit = apply_refit,
};

struct row_learner *multiclass_new(const struct settings *settings)
{
    struct multiclass *all = malloc(sizeof *all);
    if (!all)
        return NULL;
    *all = (struct multiclass){.base = {&MULTICLASS_OPS, AFFINE_SLOT_BYTES, &all->window},
                               .settings = settings,
                               .window.most_rows = settings->layer ? settings->window : 0};
    selector_init(&all->selector, settings, &all->stats, &all->window);
    return &all->base;
}
