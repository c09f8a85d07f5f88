/* Decides whether the refit or SAEW's estimate is published, and when the next refit is due. */
#ifndef SAEW_ENSEMBLE_SELECTOR_H
#define SAEW_ENSEMBLE_SELECTOR_H

#include "ensemble/paired_test.h"
#include "ensemble/refit_result.h"
#include "ensemble/window.h"

struct referee {
    const struct settings *settings;
    const struct stream *stream;
    const struct window *window;

    uint64_t refits;
    uint64_t due_at; /* in rows seen */
    bool has_refit;
    bool refit_is_complete; /* it saw all that SAEW had seen by then, or nearly */
    bool refit_leads;
    struct contest contest;
    struct contest tracker_contest; /* shows whether SAEW's estimate leaves anything to gain */
};

void referee_init(struct referee *referee, const struct settings *settings,
                  const struct stream *stream, const struct window *window);

/* The margins on a row that none has learned. The refit's is not read until there is one. */
struct rivals {
    double estimate, refit, best_tracker;
};

void referee_compare(struct referee *referee, const struct rivals *margin, double label,
                     double weight);

/* `started` says that SAEW knows more than the rows, as it was given weights to start from. */
void referee_receive(struct referee *referee, const struct verdict *verdict, bool started);

bool referee_publishes_refit(const struct referee *referee);
bool referee_refit_is_due(const struct referee *referee);
bool referee_refit_pays(const struct referee *referee, bool rows_are_over);

void referee_transfer(struct referee *referee, struct archive *archive);

#endif
