#include "ensemble/refits.h"

#include "base/error.h"
#include "ensemble/refit_job.h"

/* The margin that a sparse candidate now has on a kept row. */
static double kept_margin(const struct ensemble *ensemble, const struct row *shifted, int kind)
{
    double margin[SPARSE_KINDS];
    const struct row row = start_unshift(&ensemble->start, *shifted);
    pair_margins(&ensemble->sparse, &row, true, margin);
    return margin[kind];
}

static double present_margin(const void *ensemble, const struct row *shifted)
{
    return kept_margin(ensemble, shifted, SPARSE_ESTIMATE);
}

static double refit_margin(const void *ensemble, const struct row *shifted)
{
    return kept_margin(ensemble, shifted, SPARSE_REFIT);
}

bool refits_due(const struct row_learner *base)
{
    return selector_refit_is_due(&((const struct ensemble *)base)->selector);
}

/* Whether SAEW's estimate has most of the mixture, and does not do clearly worse on the history
 * than it did before it learned those rows. */
static bool saew_suffices(const struct ensemble *ensemble)
{
    const struct loss loss = ensemble->settings->loss;
    struct paired_test test = {0};
    for (const struct kept_row *old = NULL; (old = history_next(&ensemble->window.history, old));) {
        const struct row row = kept_row_view(old);
        paired_test_add(&test, loss_value(loss, present_margin(ensemble, &row), row.label),
                        loss_value(loss, old->estimate, row.label), 1, 1);
    }
    const struct mixer_candidate *candidate = ensemble->candidate;
    return candidate[SPARSE_ESTIMATE].weight + candidate[CANDIDATE_POINT].weight > 0.5 &&
           paired_test_lead(&test) <= CLEAR_LEAD;
}

bool refits_pay(const struct row_learner *base, bool rows_are_over)
{
    const struct ensemble *ensemble = (const struct ensemble *)base;
    return selector_refit_pays(&ensemble->selector, rows_are_over,
                               rows_are_over && saew_suffices(ensemble));
}

int refits_take(struct row_learner *base, size_t most_bytes, struct refit_job **job,
                saew_error *error)
{
    struct ensemble *ensemble = (struct ensemble *)base;
    if (selector_check_window(&ensemble->selector, error))
        return SAEW_INVALID;
    const struct job_order order = {.window = &ensemble->window,
                                    .stats = &ensemble->stats,
                                    .start = &ensemble->start,
                                    .present_margin = present_margin,
                                    .context = ensemble,
                                    .settings = ensemble->settings,
                                    .slots = ensemble->slots,
                                    .estimate_size = ensemble->sparse.weights[SPARSE_ESTIMATE].size,
                                    .memory = most_bytes};
    *job = job_new(&order);
    return *job ? SAEW_OK : error_no_memory(error);
}

int refits_prepare(struct row_learner *base, size_t slots, const void *result, size_t size,
                   saew_error *error)
{
    struct ensemble *ensemble = (struct ensemble *)base;
    if (selector_check_window(&ensemble->selector, error))
        return SAEW_INVALID;
    const int code =
        refit_result_check(result, size, 1, ensemble->settings, slots, ensemble->stats.rows, error);
    if (code)
        return code;
    return pair_reserve_refit(&ensemble->sparse, refit_result_decode(result).size)
               ? SAEW_OK
               : error_no_memory(error);
}

void refits_apply(struct row_learner *base, const void *result, size_t size)
{
    (void)size;
    struct ensemble *ensemble = (struct ensemble *)base;
    const struct refit_result decoded = refit_result_decode(result);
    const size_t estimate_size = ensemble->sparse.weights[SPARSE_ESTIMATE].size;
    if (!selector_receive(&ensemble->selector, &decoded, estimate_size))
        return;
    pair_take_refit(&ensemble->sparse, &ensemble->window, result);
    if (selector_catch_up(&ensemble->selector, decoded.rows_seen, refit_margin, ensemble))
        return;
    selector_retest(&ensemble->selector, refit_margin, ensemble);
    const double inherited = ensemble->candidate[SPARSE_REFIT].weight;
    mixer_admit(&ensemble->mixer, SPARSE_REFIT, REFIT_PRIOR);
    mixer_promote(&ensemble->mixer, SPARSE_REFIT, inherited + decoded.share * (1 - inherited));
}

void refits_review(struct ensemble *ensemble)
{
    selector_retest(&ensemble->selector, refit_margin, ensemble);
    /* A refit's promotion is a prior, which never fades, so it ends when the rows refute it: when
     * the refit is clearly behind, or behind and not published. */
    if (ensemble->candidate[SPARSE_REFIT].prior > REFIT_PRIOR &&
        paired_test_lead(&ensemble->selector.test) <
            (selector_publishes_refit(&ensemble->selector) ? -CLEAR_LEAD : 0))
        mixer_demote(&ensemble->mixer, SPARSE_REFIT, REFIT_PRIOR);
}
