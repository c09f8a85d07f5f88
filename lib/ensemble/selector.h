/* Decides whether the refit or SAEW's estimate is published, and when the next refit is due. */
#ifndef SAEW_ENSEMBLE_SELECTOR_H
#define SAEW_ENSEMBLE_SELECTOR_H

#include "ensemble/paired_test.h"
#include "ensemble/refit_result.h"
#include "ensemble/row_stats.h"
#include "ensemble/window.h"

struct selector {
    const struct settings *settings;
    const struct row_stats *stats;
    const struct window *window;

    uint64_t refits;
    uint64_t due_at; /* in rows seen */
    bool has_refit;
    bool refit_is_complete; /* it saw all that SAEW had seen by then, or nearly */
    bool refit_leads;
    uint64_t sorted_until; /* the row up to which the last refit's finding holds, or 0 */
    uint64_t retest_at;    /* or 0 */
    struct paired_test test;
};

void selector_init(struct selector *selector, const struct settings *settings,
                   const struct row_stats *stats, const struct window *window);

/* Takes the margins on a row that neither has learned. The refit's is not read until there is one.
 */
void selector_compare(struct selector *selector, double estimate, double refit, double label,
                      double weight);

/* Returns whether the result is to replace the present refit. */
bool selector_receive(struct selector *selector, const struct refit_result *result,
                      size_t estimate_size);

typedef double refit_margin_of(const void *context, const struct row *kept);

/* The stream may have changed while a refit ran. Once its weights are in place, this compares it on
 * the rows that came after the first `rows_seen`, and returns whether they clearly refute it. */
bool selector_catch_up(struct selector *selector, uint64_t rows_seen, refit_margin_of *refit_margin,
                       const void *context);

/* A refit's lead was over the SAEW of its time. Once the stream has doubled, it has to show a lead
 * again, on the newest rows alone. */
void selector_retest(struct selector *selector, refit_margin_of *refit_margin, const void *context);

/* Whether the rows are no stream to the online learners, so that their recent loss says nothing. */
bool selector_trusts_only_refit(const struct selector *selector);
bool selector_publishes_refit(const struct selector *selector);

/* Whether there is a refit that the recent rows do not clearly speak against. */
bool selector_refit_stands(const struct selector *selector);
bool selector_refit_is_due(const struct selector *selector);

/* `saew_suffices` says that SAEW's estimate has left the other candidates nothing to gain. */
bool selector_refit_pays(const struct selector *selector, bool rows_are_over, bool saew_suffices);

/* The row before which SAEW's estimate is to be copied again, for comparing. */
uint64_t selector_next_refresh(const struct selector *selector, size_t estimate_size);

/* The refit no longer suits the model, so another is due. */
void selector_withdraw(struct selector *selector);

/* SAEW_INVALID if there is nothing to refit on. */
int selector_check_window(const struct selector *selector, saew_error *error);

void selector_describe(const struct selector *selector, struct model_status *status);
void selector_transfer(struct selector *selector, struct archive *archive);

#endif
