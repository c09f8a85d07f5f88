#include "ensemble/selector.h"

#include "base/error.h"

/* The leads, in standard errors, at which a new refit is published and at which it gives way. The
 * gap between them keeps the published weights from flapping. */
struct thresholds {
    double take_over, give_way;
};

/* A refit that has seen all the rows only has to be ahead. Once the stream has outgrown it or the
 * window, SAEW has seen more, and a lead that could be luck is not enough. */
static const struct thresholds IF_COMPLETE = {0, -2};
static const struct thresholds IF_PARTIAL = {2, 0.5};

/* The stream has outgrown a refit when it is this many times as long. With few features, the test
 * cannot tell a fit from one on twice the rows, so it cannot be left to notice. */
static const double OUTGROWN = 1.25;

enum {
    FIRST_REFIT_ROWS = 64,

    /* Refits come as the rows double, or quadruple once a refit takes a noticeable time. */
    CHEAP_WINDOW_BYTES = 640 << 10,
    CHEAP_GROWTH = 2,
    DEAR_GROWTH = 4,

    /* On a steady stream, one full window is as good as the next. Refits are then this many windows
     * apart, which keeps their cost to a fraction of the learning's. A new cross is found only by a
     * refit, and sorted rows are learned only by one. */
    STEADY_WINDOWS = 32,
    CROSS_WINDOWS = 4,
    SORTED_WINDOWS = 1,

    /* After this many windows of rows, a refit on one window cannot beat a SAEW that beats AdaGrad.
     */
    LONG_STREAM_WINDOWS = 4,

    /* A change that matters shows in so many rows, and they take no noticeable time. */
    CATCH_UP_ROWS = 512,

    /* SAEW's estimate is too dear to read for every row, so it is copied every
     * min(1 + rows / REFRESH_DIVISOR, LONGEST_REFRESH) rows, counting those kept or, with none,
     * those seen. One with n > LARGE_ESTIMATE weights waits for n rows at least. */
    REFRESH_DIVISOR = 16,
    LONGEST_REFRESH = 4096,
    LARGE_ESTIMATE = 1024,
};

/* Evidence fades over the rows that the window holds, or this many if that is more. */
static const double SHORTEST_MEMORY = 256;

static const char SORTED_WITH_REFIT[] =
    "the rows are sorted by label or by a feature, so the estimate is a refit in which old rows "
    "count as much as new ones: shuffle the rows to learn from every one";
static const char SORTED_WITHOUT_REFIT[] = "the rows are sorted by label, so the estimate may fit "
                                           "only the last label seen: shuffle the rows";

void selector_init(struct selector *selector, const struct settings *settings,
                   const struct row_stats *stats, const struct window *window)
{
    *selector = (struct selector){settings, stats, window, .due_at = FIRST_REFIT_ROWS};
}

static struct thresholds current_thresholds(const struct selector *selector)
{
    return selector->refit_is_complete ? IF_COMPLETE : IF_PARTIAL;
}

static bool window_is_complete(const struct selector *selector, uint64_t rows_seen)
{
    return rows_seen < 2 * (uint64_t)selector->window->rows;
}

/* A refit that is spared the retest is published for being sparse, which it stays. */
static bool is_outgrown(const struct selector *selector)
{
    const uint64_t rows = selector->stats->rows, rows_seen = selector->retest_at / 2;
    return !window_is_complete(selector, rows) ||
           (rows_seen > 0 && (double)rows > OUTGROWN * (double)rows_seen);
}

static void update_lead(struct selector *selector)
{
    if (is_outgrown(selector))
        selector->refit_is_complete = false;

    const double lead = paired_test_lead(&selector->test);
    if (!selector->refit_leads) {
        selector->refit_leads = lead > CLEAR_LEAD;
    } else if (lead < current_thresholds(selector).give_way) {
        /* The truth may have moved: refit again once the window holds only rows from after this. */
        const uint64_t renewed = selector->stats->rows + selector->window->rows;
        selector->due_at = renewed < selector->due_at ? renewed : selector->due_at;
        selector->refit_leads = false;
    }
}

void selector_compare(struct selector *selector, double estimate, double refit, double label,
                      double weight)
{
    if (!selector->has_refit)
        return;
    const struct loss loss = selector->settings->loss;
    const double fading = 1 / (SHORTEST_MEMORY + (double)selector->window->rows);
    paired_test_add(&selector->test, loss_value(loss, estimate, label),
                    loss_value(loss, refit, label), weight, 1 - fading);
    update_lead(selector);
}

static bool is_sorted(const struct selector *selector)
{
    return selector->stats->rows < selector->sorted_until;
}

/* Only the refit can learn many classes from labels in runs. */
static bool rows_mislead(const struct selector *selector)
{
    return is_sorted(selector) || (loss_entry(selector->settings->loss)->many_classes &&
                                   labels_come_in_runs(selector->stats));
}

static uint64_t next_due(const struct selector *selector, uint64_t rows_seen)
{
    const struct window *window = selector->window;
    const uint64_t windows = rows_mislead(selector)      ? SORTED_WINDOWS
                             : selector->settings->cross ? CROSS_WINDOWS
                                                         : STEADY_WINDOWS;
    if (window->rows < selector->stats->rows)
        return rows_seen + FIRST_REFIT_ROWS + windows * window->rows;

    const uint64_t growth = window->bytes < CHEAP_WINDOW_BYTES ? CHEAP_GROWTH : DEAR_GROWTH;
    const uint64_t due = rows_seen * growth;
    return due > FIRST_REFIT_ROWS ? due : FIRST_REFIT_ROWS;
}

bool selector_receive(struct selector *selector, const struct refit_result *result,
                      size_t estimate_size)
{
    selector->refits++;
    /* The first periods of a stream look like a sorted file, so the finding expires. */
    selector->sorted_until = result->sorted ? 2 * result->rows_seen : 0;
    selector->due_at = next_due(selector, result->rows_seen);
    /* Its lead was over the SAEW of the time. If the stream has outgrown it while it ran, no row
     * since has tested that lead, and the next refit is due. */
    if (!result->fitted || result->rows_seen < selector->stats->rows / DEAR_GROWTH)
        return false;
    selector->has_refit = true;
    selector->test.gain = result->gain;
    selector->test.squares = result->squares;

    /* A complete refit with under half of SAEW's features only has to be not clearly behind. */
    const bool is_sparser = window_is_complete(selector, result->rows_seen) && result->size > 0 &&
                            2 * result->size < estimate_size;
    selector->retest_at = is_sparser ? 0 : 2 * result->rows_seen;
    selector->refit_is_complete = !is_outgrown(selector);

    /* Of two that are equally good, the one with fewer features is published. */
    const struct thresholds thresholds = current_thresholds(selector);
    const bool wins_a_tie =
        selector->refit_is_complete && result->size > 0 && result->size < estimate_size;
    const double least = wins_a_tie ? thresholds.give_way : thresholds.take_over;
    selector->refit_leads = paired_test_lead(&selector->test) > (is_sparser ? -CLEAR_LEAD : least);
    return true;
}

static struct paired_test test_since(const struct selector *selector, uint64_t rows_seen,
                                     refit_margin_of *refit_margin, const void *context)
{
    const struct window *window = selector->window;
    const struct loss loss = selector->settings->loss;
    struct paired_test since = {0};
    for (size_t back = window->rows < CATCH_UP_ROWS ? window->rows : CATCH_UP_ROWS; back > 0;
         back--) {
        const struct kept_row *kept = window_row(window, window->rows - back);
        if (kept->number <= rows_seen)
            continue;
        const struct row row = kept_row_view(kept);
        paired_test_add(&since, loss_value(loss, kept->estimate, row.label),
                        loss_value(loss, refit_margin(context, &row), row.label),
                        row_weights_relative(&selector->stats->weights, row.weight), 1);
    }
    return since;
}

/* Labels in runs would favour whichever of the two leans towards the last one. */
bool selector_catch_up(struct selector *selector, uint64_t rows_seen, refit_margin_of *refit_margin,
                       const void *context)
{
    if (labels_come_in_runs(selector->stats))
        return false;
    const struct paired_test since = test_since(selector, rows_seen, refit_margin, context);
    if (paired_test_lead(&since) >= -CLEAR_LEAD)
        return false;
    selector->test = since;
    update_lead(selector);
    return true;
}

void selector_retest(struct selector *selector, refit_margin_of *refit_margin, const void *context)
{
    if (selector->retest_at == 0 || selector->stats->rows < selector->retest_at)
        return;
    if (selector->refit_leads && !labels_come_in_runs(selector->stats)) {
        selector->test = test_since(selector, selector->retest_at / 2, refit_margin, context);
        selector->refit_leads = paired_test_lead(&selector->test) > IF_PARTIAL.give_way;
    }
    selector->retest_at = 0;
}

/* On sorted rows, recent loss favours whatever predicts the last label, and only the refit has seen
 * the labels in their true shares. Likewise only the refit counts an aggregated row as many. */
bool selector_trusts_only_refit(const struct selector *selector)
{
    return selector->has_refit &&
           (rows_mislead(selector) ||
            (selector->stats->aggregated && window_is_complete(selector, selector->stats->rows)));
}

bool selector_publishes_refit(const struct selector *selector)
{
    return selector->has_refit && (selector->refit_leads || selector_trusts_only_refit(selector));
}

bool selector_refit_stands(const struct selector *selector)
{
    return selector->has_refit && paired_test_lead(&selector->test) > -CLEAR_LEAD;
}

bool selector_refit_is_due(const struct selector *selector)
{
    return selector->window->rows > 0 && selector->stats->rows >= selector->due_at;
}

/* Before the end, a refit only improves the predictions, which AdaGrad makes nearly as well. */
bool selector_refit_pays(const struct selector *selector, bool rows_are_over, bool saew_suffices)
{
    const struct window *window = selector->window;
    const bool is_cheap = window->bytes < CHEAP_WINDOW_BYTES;
    if (!rows_are_over)
        return is_cheap && selector_refit_is_due(selector);
    const bool is_long = selector->stats->rows / LONG_STREAM_WINDOWS >= window->rows;
    return window->rows > 0 &&
           (is_cheap || !is_long || !saew_suffices || selector_publishes_refit(selector) ||
            labels_come_in_runs(selector->stats));
}

uint64_t selector_next_refresh(const struct selector *selector, size_t estimate_size)
{
    const uint64_t rows =
        selector->window->rows > 0 ? selector->window->rows : selector->stats->rows;
    const uint64_t usual =
        rows / REFRESH_DIVISOR < LONGEST_REFRESH ? 1 + rows / REFRESH_DIVISOR : LONGEST_REFRESH;
    return selector->stats->rows +
           (estimate_size > LARGE_ESTIMATE && estimate_size > usual ? estimate_size : usual);
}

void selector_withdraw(struct selector *selector)
{
    if (selector->has_refit)
        selector->due_at = selector->stats->rows;
    selector->has_refit = selector->refit_leads = false;
}

int selector_check_window(const struct selector *selector, saew_error *error)
{
    if (!selector->settings->layer)
        return error_set(error, SAEW_INVALID, "this model keeps no rows: its layer is off");
    if (selector->settings->window == 0)
        return error_set(error, SAEW_INVALID, "window is 0, so no rows are kept to refit on");
    if (selector->window->rows == 0)
        return error_set(error, SAEW_INVALID, "there are no rows to refit on yet");
    return SAEW_OK;
}

void selector_describe(const struct selector *selector, struct model_status *status)
{
    status->layer = true;
    status->labels_in_runs = labels_come_in_runs(selector->stats);
    status->window_rows = selector->window->rows;
    status->refits = selector->refits;

    /* This takes the place of SAEW's warning, whose cause it is. */
    if (selector->has_refit ? is_sorted(selector) : status->labels_in_runs) {
        status->warning[0] = selector->has_refit ? SORTED_WITH_REFIT : SORTED_WITHOUT_REFIT;
        status->warning_count = 1;
    }
}

void selector_transfer(struct selector *selector, struct archive *archive)
{
    archive_u64(archive, &selector->refits, 1);
    archive_u64(archive, &selector->due_at, 1);
    archive_flag(archive, &selector->has_refit);
    archive_flag(archive, &selector->refit_is_complete);
    archive_flag(archive, &selector->refit_leads);
    paired_test_transfer(&selector->test, archive);
    if (!archive_loads_old(archive, PART_SORTING, selector)) {
        archive_u64(archive, &selector->sorted_until, 1);
        archive_u64(archive, &selector->retest_at, 1);
    }
}
