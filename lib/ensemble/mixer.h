/* BOA over the margins of a few candidates, with a fading memory so that the lead can change. */
#ifndef SAEW_ENSEMBLE_MIXER_H
#define SAEW_ENSEMBLE_MIXER_H

#include "ensemble/median_of_means.h"
#include "ensemble/row.h"
#include "saew/boa.h"

struct mixer_candidate {
    struct boa_expert expert;
    double prior;        /* 0 while it has nothing to predict with */
    double score;        /* its log-weight, prior apart */
    double weight;       /* in the mixture */
    double round_regret; /* summed over the open round */
    double loss_sum, weight_sum;
};

struct mixer {
    size_t count;
    struct mixer_candidate *candidate; /* the owner's */
    uint64_t rows;
    uint64_t rows_per_loss; /* the recent losses are taken on one row in this many */
    struct median_of_means regret_size, loss_size;
};

/* `candidate` is all zeros. Admit one at least before mixing. */
void mixer_init(struct mixer *mixer, struct mixer_candidate *candidate, size_t count,
                uint64_t rows_per_loss);

/* Gives candidate k its prior, and resets its regret to 0 if it was behind the mixture. */
void mixer_admit(struct mixer *mixer, size_t k, double prior);

/* Raises the prior of candidate k, if need be, so that it has this weight. */
void mixer_promote(struct mixer *mixer, size_t k, double weight);

/* Gives candidate k this prior, and leaves its regret as it is. */
void mixer_demote(struct mixer *mixer, size_t k, double prior);

/* Margins are at most LARGEST_MARGIN in size. */
double mixer_mix(const struct mixer *mixer, const double *margin);

/* For each row: the first keeps the recent losses, and then the second moves the weights. */
void mixer_record(struct mixer *mixer, struct loss loss, const double *margin, double mixture,
                  double label, double weight);
void mixer_learn(struct mixer *mixer, struct loss loss, const double *margin, double mixture,
                 double label, double weight);

/* Candidate k's recent mean loss, or NAN if it has none. */
double mixer_loss(const struct mixer *mixer, size_t k);

/* Fills in candidate k's weight and loss. */
void mixer_describe(const struct mixer *mixer, size_t k, struct model_candidate *description);

void mixer_transfer(struct mixer *mixer, struct archive *archive);

#endif
