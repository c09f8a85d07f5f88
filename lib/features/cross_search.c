#include "features/cross_search.h"

#include <stdlib.h>

#include "base/error.h"
#include "ensemble/paired_test.h"
#include "ensemble/row.h"

enum {
    ROUNDS = 4,
    FOLDS = 3, /* so that every row is held out once, and tests the crowd */
    MOST_PAIRS = 1 << 19,
    MOST_PRODUCTS =
        1 << 24,           /* taken in a round, which sets how many features of a row are paired */
    MOST_VALUES = 1 << 22, /* that crosses add to the rows */
    MOST_CROWD_VALUES = 1 << 21,
    MOST_IN_CROWD = 1 << 16,
    FEWEST_CROWD_ROWS = 3,
    VALUE_BYTES = 64, /* here and in the tuner */
    CROSS_BYTES = 560,
};

/* A pair comes in alone at a chi-squared of 2 log(this * pairs): with no true cross, that happens
 * in about one search in a hundred. */
static const double PRICE_FACTOR = 20;

/* In the first rounds it must also have this share of the best score, since a strong cross lends a
 * score to all that are correlated with it. */
static const double SHARE_OF_BEST[ROUNDS] = {0.8, 0.25};

/* To stay in costs this share of that, since the Lasso has shrunk its weight. */
static const double STAYING_SHARE = 0.5;

/* The standard errors by which the crowd must lead. */
static const double CROWD_LEAD = 2.5;

struct fit {
    saew_tuning *tuning;
    struct block held_out;
};

struct work {
    struct cross_search *search;
    struct row_builder *rows;
    struct tune_settings settings;
    struct loss loss;
    struct crossed_rows plain, factors, crossed;
    struct block by_slot; /* a double each: weights, or how much the features matter */
    struct block residual, ranked;
    struct pair_scores scores;
    struct map tried; /* the pair_key of those that are chosen */
    size_t values;    /* that they add */
    struct fit fit, other;
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static struct row_batch batch_of(const struct work *work, const struct crossed_rows *rows)
{
    return (struct row_batch){.count = work->rows->rows,
                              .start = rows->start.bytes,
                              .slot = rows->entries.slot.bytes,
                              .value = rows->entries.value.bytes};
}

static enum slot_use use_of(const struct cross_search *search, uint64_t slot)
{
    return ((const uint8_t *)search->use.bytes)[slot];
}

static bool copy_plain(struct work *work)
{
    const saew_matrix x = row_builder_examples(work->rows).x;
    struct crossed_rows *plain = &work->plain;
    if (!block_reserve(&plain->start, x.rows + 1, sizeof(uint64_t)) ||
        !sparse_reserve(&plain->entries, x.entries.size))
        return false;
    for (size_t row = 0; row < x.rows; row++) {
        for (size_t at = x.indptr[row]; at < x.indptr[row + 1]; at++)
            if (use_of(work->search, x.entries.index[at]) != USE_NONE)
                sparse_append(&plain->entries, (uint32_t)x.entries.index[at], x.entries.value[at]);
        ((uint64_t *)plain->start.bytes)[row + 1] = plain->entries.size;
    }
    return true;
}

/* Makes the entries of the refit's rows the plain ones and the chosen crosses. */
static bool write_rows(struct work *work)
{
    struct row_builder *rows = work->rows;
    struct row_batch batch = batch_of(work, &work->plain);
    cross_set_link(&work->search->chosen);
    if (!cross_set_multiply(&work->search->chosen, &batch, &work->crossed))
        return false;
    rows->entries = 0;
    for (size_t at = 0; at < batch.start[batch.count]; at++)
        if (!row_builder_add_index(rows, batch.slot[at], batch.value[at]))
            return false;
    rows->ended_entries = rows->entries;
    memcpy(rows->indptr.bytes, batch.start, (batch.count + 1) * sizeof *batch.start);
    return true;
}

static int fit_chosen(struct work *work, struct fit *fit, saew_error *error)
{
    saew_tuning_free(fit->tuning);
    fit->tuning = NULL;
    if (!write_rows(work) || !block_reserve(&fit->held_out, work->rows->rows, sizeof(double)))
        return error_no_memory(error);
    const saew_examples examples = row_builder_examples(work->rows);
    struct tune_settings settings = work->settings;
    settings.extras = row_builder_extras(work->rows);
    settings.folds = FOLDS;
    settings.budget *= FOLDS;
    settings.held_out = fit->held_out.bytes;
    return tune_lasso(&fit->tuning, &examples, NULL, &settings, error);
}

/* Leaves the fit's weights in `by_slot`. */
static bool find_residuals(struct work *work)
{
    const saew_examples examples = row_builder_examples(work->rows);
    const saew_extras extras = row_builder_extras(work->rows);
    const saew_tuning *tuning = work->fit.tuning;
    const saew_matrix *x = &examples.x;
    block_free(&work->by_slot);
    if (!block_reserve(&work->by_slot, work->search->slots + work->search->chosen.count,
                       sizeof(double)) ||
        !block_reserve(&work->residual, x->rows, sizeof(struct residual)))
        return false;
    double *weight = work->by_slot.bytes;
    for (size_t k = 0; k < tuning->size; k++)
        weight[tuning->index[k]] = tuning->weight[k];
    for (size_t row = 0; row < x->rows; row++) {
        double margin = tuning->intercept + (extras.offset ? extras.offset[row] : 0);
        for (size_t at = x->indptr[row]; at < x->indptr[row + 1]; at++)
            margin += weight[x->entries.index[at]] * x->entries.value[at];
        const double share = examples.weight ? examples.weight[row] : 1;
        const double all = share * (extras.count ? extras.count[row] : 1);
        const double slope = loss_slope(work->loss, margin, examples.y[row]);
        ((struct residual *)work->residual.bytes)[row] =
            (struct residual){all * slope, all * loss_curvature(work->loss, slope, examples.y[row]),
                              all * share * slope * slope};
    }
    return true;
}

/* Turns each weight in `by_slot` into the variance of its term. */
static bool weigh_features(struct work *work)
{
    struct block sums = {0};
    if (!block_reserve(&sums, work->search->slots, sizeof(double[2])))
        return false;
    double(*sum)[2] = sums.bytes, *weight = work->by_slot.bytes;
    const struct sparse entries = sparse_view(&work->plain.entries);
    for (size_t at = 0; at < entries.size; at++) {
        const double term = weight[entries.slot[at]] * entries.value[at];
        sum[entries.slot[at]][0] += term;
        sum[entries.slot[at]][1] += term * term;
    }
    for (size_t slot = 0; slot < work->search->slots; slot++)
        weight[slot] = sum[slot][1] - sum[slot][0] * sum[slot][0] / (double)work->rows->rows;
    block_free(&sums);
    return true;
}

struct ranked {
    double importance, value;
    uint32_t slot;
};

static int by_importance(const void *a, const void *b)
{
    const struct ranked *first = a, *second = b;
    if (first->importance != second->importance)
        return first->importance < second->importance ? 1 : -1;
    return (first->slot > second->slot) - (first->slot < second->slot);
}

/* Moves the factors that every row has to near 0. That changes no score, but far from 0 the sums of
 * their fourth powers would round the scores away. */
static bool centre_factors(struct work *work)
{
    struct block sums = {0};
    if (!block_reserve(&sums, work->search->slots, sizeof(double[2])))
        return false;
    double(*sum)[2] = sums.bytes, *value = work->factors.entries.value.bytes;
    const struct sparse entries = sparse_view(&work->factors.entries);
    const double rows = (double)work->rows->rows;
    for (size_t at = 0; at < entries.size; at++) {
        sum[entries.slot[at]][0]++;
        sum[entries.slot[at]][1] += value[at];
    }
    for (size_t at = 0; at < entries.size; at++)
        value[at] -= sum[entries.slot[at]][0] == rows ? sum[entries.slot[at]][1] / rows : 0;
    block_free(&sums);
    return true;
}

static bool pick_factors(struct work *work)
{
    const struct row_batch plain = batch_of(work, &work->plain);
    const size_t width =
        smaller((size_t)sqrt(2.0 * MOST_PRODUCTS / (double)plain.count) + 1, PAIR_WIDEST_ROW);
    struct crossed_rows *factors = &work->factors;
    if (!weigh_features(work) || !block_reserve(&factors->start, plain.count + 1, sizeof(uint64_t)))
        return false;
    const double *importance = work->by_slot.bytes;
    for (size_t at = 0; at < plain.count; at++) {
        const struct row row = row_at(&plain, at);
        if (!block_reserve(&work->ranked, row.size, sizeof(struct ranked)) ||
            !sparse_reserve(&factors->entries, factors->entries.size + width))
            return false;
        struct ranked *ranked = work->ranked.bytes;
        size_t size = 0;
        for (size_t i = 0; i < row.size; i++)
            if (use_of(work->search, row.slot[i]) == USE_FACTOR)
                ranked[size++] =
                    (struct ranked){importance[row.slot[i]], row.value[i], row.slot[i]};
        if (size > width)
            qsort(ranked, size, sizeof *ranked, by_importance);
        for (size_t i = 0; i < smaller(size, width); i++)
            sparse_append(&factors->entries, ranked[i].slot, ranked[i].value);
        ((uint64_t *)factors->start.bytes)[at + 1] = factors->entries.size;
    }
    return centre_factors(work);
}

static int by_key(const struct scored_pair *first, const struct scored_pair *second)
{
    return pair_key(first->left, first->right) < pair_key(second->left, second->right) ? -1 : 1;
}

static int by_score(const void *a, const void *b)
{
    const struct scored_pair *first = a, *second = b;
    if (first->score != second->score)
        return first->score < second->score ? 1 : -1;
    return by_key(first, second);
}

static int by_rows(const void *a, const void *b)
{
    const struct scored_pair *first = a, *second = b;
    if (first->rows != second->rows)
        return first->rows < second->rows ? 1 : -1;
    return by_key(first, second);
}

static bool is_new(const struct work *work, uint64_t key)
{
    return map_find_index(&work->tried, key) == MAP_ABSENT &&
           map_find_index(&work->search->taken, key) == MAP_ABSENT;
}

/* Chooses the pairs that are new, in order, up to so many crosses and values in all. */
static bool choose(struct work *work, size_t pairs, size_t most, size_t most_values)
{
    struct cross_search *search = work->search;
    struct cross_set *chosen = &search->chosen;
    const struct scored_pair *pair = work->scores.pair.bytes;
    most = smaller(most, search->memory / 4 / CROSS_BYTES);
    most_values = smaller(most_values, search->memory / 2 / VALUE_BYTES);
    for (size_t k = 0; k < pairs && chosen->count < most; k++) {
        const uint64_t key = pair_key(pair[k].left, pair[k].right);
        if (!is_new(work, key))
            continue;
        if (work->values + pair[k].rows > most_values)
            break;
        const size_t slot = search->slots + chosen->count;
        if (map_add_index(&work->tried, key) == MAP_ABSENT ||
            !cross_set_reserve(chosen, chosen->count + 1, slot + 1))
            return false;
        cross_set_add(chosen, (struct cross){(uint32_t)slot, pair[k].left, pair[k].right});
        work->values += pair[k].rows;
    }
    return true;
}

/* Moves the pairs that have this score and so many rows to the front, and counts them. */
static size_t gather(struct pair_scores *scores, double score, size_t rows)
{
    struct scored_pair *pair = scores->pair.bytes;
    size_t count = 0;
    for (size_t k = 0; k < scores->count; k++) {
        const struct scored_pair own = pair[k];
        if (own.score >= score && own.rows >= rows) {
            pair[k] = pair[count];
            pair[count++] = own;
        }
    }
    return count;
}

static double price(const struct work *work)
{
    return 2 * log(PRICE_FACTOR * (double)(work->scores.count + 1));
}

/* Chooses the pairs that have this score, and fits again unless that leaves `before` crosses. */
static int choose_scoring(struct work *work, double score, size_t before, saew_error *error)
{
    const size_t passed = gather(&work->scores, score, 0);
    qsort(work->scores.pair.bytes, passed, sizeof(struct scored_pair), by_score);
    if (!choose(work, passed, work->search->room, MOST_VALUES))
        return error_no_memory(error);
    if (work->search->chosen.count != before)
        return fit_chosen(work, &work->fit, error);
    return write_rows(work) ? SAEW_OK : error_no_memory(error);
}

static double best_new_score(const struct work *work)
{
    const struct scored_pair *pair = work->scores.pair.bytes;
    double best = 0;
    for (size_t k = 0; k < work->scores.count; k++)
        if (pair[k].score > best && is_new(work, pair_key(pair[k].left, pair[k].right)))
            best = pair[k].score;
    return best;
}

static int choose_alone(struct work *work, saew_error *error)
{
    const struct cross_search *search = work->search;
    int code = SAEW_OK;
    size_t before = SIZE_MAX;
    for (int round = 0; round < ROUNDS && !code && search->chosen.count != before; round++) {
        if (!find_residuals(work) || (round == 0 && !pick_factors(work)))
            return error_no_memory(error);
        const struct row_batch factors = batch_of(work, &work->factors);
        if (!pair_scores_make(&work->scores, &factors, search->slots, work->residual.bytes,
                              smaller(MOST_PAIRS, search->memory / 4 / PAIR_BYTES)))
            return error_no_memory(error);
        before = search->chosen.count;
        code = choose_scoring(work, fmax(price(work), SHARE_OF_BEST[round] * best_new_score(work)),
                              before, error);
    }
    return code;
}

/* A pair may have scored only by resembling a true one. Now that both are in, its weight is small.
 */
static int prune(struct work *work, saew_error *error)
{
    struct cross_search *search = work->search;
    if (!find_residuals(work))
        return error_no_memory(error);
    const double *weight = (const double *)work->by_slot.bytes + search->slots;
    struct scored_pair *pair = work->scores.pair.bytes;
    for (size_t k = 0; k < work->scores.count; k++) {
        const uint32_t place = map_find_index(&work->tried, pair_key(pair[k].left, pair[k].right));
        pair[k].score =
            place == MAP_ABSENT ? 0 : weight[place] * pair[k].information * weight[place];
    }
    const size_t before = search->chosen.count;
    cross_set_free(&search->chosen);
    map_free(&work->tried);
    work->values = 0;
    return choose_scoring(work, STAYING_SHARE * price(work), before, error);
}

static double lead_of_other(const struct work *work)
{
    const saew_examples examples = row_builder_examples(work->rows);
    const saew_extras extras = row_builder_extras(work->rows);
    const double *own = work->fit.held_out.bytes, *other = work->other.held_out.bytes;
    struct paired_test test = {0};
    for (size_t i = 0; i < examples.x.rows; i++)
        if (!isnan(own[i]) && !isnan(other[i]))
            paired_test_add(&test, loss_value(work->loss, own[i], examples.y[i]),
                            loss_value(work->loss, other[i], examples.y[i]),
                            (examples.weight ? examples.weight[i] : 1) *
                                (extras.count ? extras.count[i] : 1),
                            1);
    return paired_test_lead(&test);
}

static void ignore(void *context, uint32_t slot)
{
    (void)context;
    (void)slot;
}

static int try_crowd(struct work *work, saew_error *error)
{
    struct cross_set *chosen = &work->search->chosen;
    const size_t alone = chosen->count, common = gather(&work->scores, 0, FEWEST_CROWD_ROWS);
    qsort(work->scores.pair.bytes, common, sizeof(struct scored_pair), by_rows);
    if (!choose(work, common, MOST_IN_CROWD, MOST_CROWD_VALUES))
        return error_no_memory(error);
    if (chosen->count == alone)
        return SAEW_OK;
    const size_t cap = work->settings.max_nonzero;
    work->settings.max_nonzero =
        smaller(cap ? cap : SIZE_MAX, work->fit.tuning->size + work->search->room - alone);
    const int code = fit_chosen(work, &work->other, error);
    if (code || lead_of_other(work) > CROWD_LEAD)
        return code;
    work->settings.max_nonzero = cap;
    for (size_t k = 0; k < alone; k++)
        cross_set_spare(chosen, cross_set_list(chosen)[k].slot);
    cross_set_retire(chosen, ignore, NULL);
    return write_rows(work) ? SAEW_OK : error_no_memory(error);
}

static void work_free(struct work *work)
{
    crossed_rows_free(&work->plain);
    crossed_rows_free(&work->factors);
    crossed_rows_free(&work->crossed);
    block_free(&work->by_slot);
    block_free(&work->residual);
    block_free(&work->ranked);
    block_free(&work->scores.pair);
    map_free(&work->tried);
    saew_tuning_free(work->fit.tuning);
    saew_tuning_free(work->other.tuning);
    block_free(&work->fit.held_out);
    block_free(&work->other.held_out);
}

static int run(struct widener *base, struct row_builder *rows, struct tune_settings *settings,
               size_t *slots, saew_error *error)
{
    struct cross_search *search = (struct cross_search *)base;
    struct work work = {search, rows, *settings, .loss.kind = settings->loss};
    work.settings.memory += (double)search->memory;
    map_init(&work.tried);
    cross_set_free(&search->chosen);
    int code = copy_plain(&work) ? fit_chosen(&work, &work.fit, error) : error_no_memory(error);
    if (!code)
        code = choose_alone(&work, error);
    if (!code && search->chosen.count)
        code = prune(&work, error);
    if (!code && search->chosen.count < search->room)
        code = try_crowd(&work, error);
    *settings = work.settings;
    *slots = search->slots + search->chosen.count;
    work_free(&work);
    /* With nothing to learn from, the refit says so itself. */
    return code == SAEW_INVALID ? SAEW_OK : code;
}

void cross_search_init(struct cross_search *search, size_t slots, size_t room, size_t memory)
{
    *search = (struct cross_search){.base = {run}, .slots = slots, .room = room, .memory = memory};
    map_init(&search->taken);
}

void cross_search_free(struct cross_search *search)
{
    block_free(&search->use);
    map_free(&search->taken);
    cross_set_free(&search->chosen);
}
