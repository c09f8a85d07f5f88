#include "ensemble/mixer.h"

/* The weights move once a round, which saves most of the exponentials. Rounds are single rows at
 * first, while the candidates change fast. */
enum {
    ROUND_ROWS = 4,
    ROWS_BEFORE_ROUNDS = 1024,
};

/* The past fades over about half the rows seen, within these bounds. */
static const double SHORTEST_MEMORY = 16;
static const double LONGEST_MEMORY = 8192;

/* BOA's learning rate is set by the largest regret, so one outlier would freeze the weights.
 * Regrets and losses are cut to this many times their typical size. */
static const double OUTLIER_FACTOR = 256;

/* A candidate this far behind in log-weight weighs 0, so that wild margins cannot leak through. */
static const double NEGLIGIBLE_SCORE = 30;

/* A promotion leaves the others this share of the weight at least, so that they can come back. */
static const double LEAST_SHARE_LEFT = 1e-3;

/* The learning rate is about one over the regrets' size, so smaller ones than this count as 0. */
static const double SMALLEST_REGRET = 1e-140;

void mixer_init(struct mixer *mixer, struct mixer_candidate *candidate, size_t count,
                uint64_t rows_per_loss)
{
    *mixer = (struct mixer){.count = count, .candidate = candidate, .rows_per_loss = rows_per_loss};
}

static void set_weights(struct mixer *mixer)
{
    struct mixer_candidate *candidate = mixer->candidate;
    double best = -INFINITY;
    for (size_t k = 0; k < mixer->count; k++)
        if (candidate[k].prior > 0 && candidate[k].score > best)
            best = candidate[k].score;
    double sum = 0;
    for (size_t k = 0; k < mixer->count; k++) {
        const double behind = best - candidate[k].score;
        const bool counts = candidate[k].prior > 0 && behind < NEGLIGIBLE_SCORE;
        candidate[k].weight = counts ? candidate[k].prior * exp(-behind) : 0;
        sum += candidate[k].weight;
    }
    for (size_t k = 0; k < mixer->count && sum > 0; k++)
        candidate[k].weight /= sum;
}

void mixer_admit(struct mixer *mixer, size_t k, double prior)
{
    struct mixer_candidate *candidate = &mixer->candidate[k];
    candidate->prior = prior;
    if (candidate->score < 0)
        candidate->score = candidate->expert.regret = 0;
    set_weights(mixer);
}

void mixer_promote(struct mixer *mixer, size_t k, double weight)
{
    struct mixer_candidate *candidate = &mixer->candidate[k];
    const double now = candidate->weight, wanted = fmin(weight, 1 - LEAST_SHARE_LEFT);
    if (now > 0 && now < wanted)
        candidate->prior *= wanted / (1 - wanted) * (1 - now) / now;
    set_weights(mixer);
}

void mixer_demote(struct mixer *mixer, size_t k, double prior)
{
    mixer->candidate[k].prior = prior;
    set_weights(mixer);
}

double mixer_mix(const struct mixer *mixer, const double *margin)
{
    double mixture = 0;
    for (size_t k = 0; k < mixer->count; k++)
        mixture += mixer->candidate[k].weight * margin[k];
    return mixture;
}

/* The share of the past that is left after `rows` more rows. */
static double fading(const struct mixer *mixer, uint64_t rows)
{
    const double memory = clip(SHORTEST_MEMORY + (double)mixer->rows / 2, LONGEST_MEMORY);
    return 1 - (double)rows / memory;
}

/* Shrinks the round's regrets together if they are an outlier, and returns the limit applied. */
static double limit_regrets(struct mixer *mixer)
{
    double largest = 0;
    for (size_t k = 0; k < mixer->count; k++)
        if (fabs(mixer->candidate[k].round_regret) > largest)
            largest = fabs(mixer->candidate[k].round_regret);
    median_of_means_add(&mixer->regret_size, largest);
    const double limit = median_of_means_clip(&mixer->regret_size, INFINITY, OUTLIER_FACTOR);
    for (size_t k = 0; largest > limit && k < mixer->count; k++)
        mixer->candidate[k].round_regret *= limit / largest;
    return limit;
}

static void end_round(struct mixer *mixer, uint64_t rows)
{
    const double limit = limit_regrets(mixer);
    const double kept = fading(mixer, rows);
    const double log_experts = log((double)mixer->count);
    for (size_t k = 0; k < mixer->count; k++) {
        struct mixer_candidate *candidate = &mixer->candidate[k];
        struct boa_expert *expert = &candidate->expert;

        /* Sums from when regrets were far larger would take too long to fade, so they are reset. */
        const bool is_reset = expert->range > OUTLIER_FACTOR * limit ||
                              expert->variance < SMALLEST_REGRET * SMALLEST_REGRET;
        const double share = is_reset ? 0 : kept;
        expert->regret *= share;
        expert->variance *= share;
        expert->range *= share;
        const double regret =
            fabs(candidate->round_regret) > SMALLEST_REGRET ? candidate->round_regret : 0;
        candidate->score = boa_expert_update(expert, regret, log_experts);
        candidate->round_regret = 0;
    }
    set_weights(mixer);
}

void mixer_record(struct mixer *mixer, struct loss loss, const double *margin, double mixture,
                  double label, double weight)
{
    if (mixer->rows % mixer->rows_per_loss != 0)
        return;
    const double own = loss_value(loss, mixture, label);
    median_of_means_add(&mixer->loss_size, own);
    const double counted = median_of_means_clip(&mixer->loss_size, own, OUTLIER_FACTOR);
    if (counted < own)
        weight *= counted / own;

    const double kept = fading(mixer, mixer->rows_per_loss);
    for (size_t k = 0; k < mixer->count; k++) {
        struct mixer_candidate *candidate = &mixer->candidate[k];
        if (candidate->prior == 0)
            continue;
        candidate->loss_sum =
            kept * candidate->loss_sum + weight * loss_value(loss, margin[k], label);
        candidate->weight_sum = kept * candidate->weight_sum + weight;
    }
}

void mixer_learn(struct mixer *mixer, struct loss loss, const double *margin, double mixture,
                 double label, double weight)
{
    const double slope = weight * loss_slope(loss, mixture, label);
    for (size_t k = 0; k < mixer->count; k++)
        if (mixer->candidate[k].prior > 0)
            mixer->candidate[k].round_regret += slope * (mixture - margin[k]);

    mixer->rows++;
    if (mixer->rows <= ROWS_BEFORE_ROUNDS)
        end_round(mixer, 1);
    else if (mixer->rows % ROUND_ROWS == 0)
        end_round(mixer, ROUND_ROWS);
}

double mixer_loss(const struct mixer *mixer, size_t k)
{
    const struct mixer_candidate *candidate = &mixer->candidate[k];
    return candidate->weight_sum > 0 ? candidate->loss_sum / candidate->weight_sum : NAN;
}

void mixer_describe(const struct mixer *mixer, size_t k, struct model_candidate *description)
{
    description->weight = mixer->candidate[k].weight;
    description->loss = mixer_loss(mixer, k);
}

void mixer_transfer(struct mixer *mixer, struct archive *archive)
{
    archive_u64(archive, &mixer->rows, 1);
    median_of_means_transfer(&mixer->regret_size, archive);
    median_of_means_transfer(&mixer->loss_size, archive);
    for (size_t k = 0; k < mixer->count; k++) {
        struct mixer_candidate *candidate = &mixer->candidate[k];
        double *const field[] = {
            &candidate->expert.regret, &candidate->expert.variance, &candidate->expert.range,
            &candidate->prior,         &candidate->score,           &candidate->round_regret,
            &candidate->loss_sum,      &candidate->weight_sum,
        };
        for (size_t i = 0; i < sizeof field / sizeof *field; i++)
            archive_finite(archive, field[i], 1);
    }
    if (archive_loading(archive))
        set_weights(mixer);
}
