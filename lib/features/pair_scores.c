#include "features/pair_scores.h"

#include "ensemble/row.h"

/* A term of which the earlier ones leave less than this share is a combination of them. */
static const double COLLINEAR = 1e-11;

/* Each sum of products is taken twice: with the rows weighted by h, and by g^2. */
enum weighting {
    EXPECTED,
    OBSERVED,
    WEIGHTINGS
};

/* Sums of g x, x and x^2. */
struct moments {
    double slope, first[WEIGHTINGS], second[WEIGHTINGS];
};

struct pair_sums {
    struct moments product;
    double with_left[WEIGHTINGS], with_right[WEIGHTINGS]; /* sums of z a and of z b */
    size_t rows;
};

struct sums {
    struct moments one;
    struct block feature, pair;
    struct map places;
};

static void add_weighted(double sum[WEIGHTINGS], struct residual residual, double x)
{
    sum[EXPECTED] += residual.curvature * x;
    sum[OBSERVED] += residual.squared * x;
}

static void add_moments(struct moments *moments, struct residual residual, double x)
{
    moments->slope += residual.slope * x;
    add_weighted(moments->first, residual, x);
    add_weighted(moments->second, residual, x * x);
}

/* Adds the pairs of entry `i` with itself and with the entries after it. */
static bool add_pairs(struct sums *sums, const struct row *row, size_t i, struct residual residual,
                      size_t most)
{
    uint64_t key[PAIR_WIDEST_ROW];
    uint32_t place[PAIR_WIDEST_ROW];
    const saew_vector keys = {.size = row->size - i, .index = key};
    for (size_t j = i; j < row->size; j++)
        key[j - i] = pair_key(row->slot[i], row->slot[j]);
    if (map_add(&sums->places, &keys, place, most) < keys.size) {
        if (sums->places.count < most)
            return false;
        map_find(&sums->places, &keys, place);
    }
    if (!block_reserve(&sums->pair, sums->places.count, sizeof(struct pair_sums)))
        return false;
    for (size_t j = i; j < row->size; j++) {
        if (place[j - i] == MAP_ABSENT)
            continue;
        struct pair_sums *pair = (struct pair_sums *)sums->pair.bytes + place[j - i];
        const bool in_order = row->slot[i] < row->slot[j];
        const double z = row->value[i] * row->value[j];
        add_moments(&pair->product, residual, z);
        add_weighted(pair->with_left, residual, z * row->value[in_order ? i : j]);
        add_weighted(pair->with_right, residual, z * row->value[in_order ? j : i]);
        pair->rows++;
    }
    return true;
}

static bool add_rows(struct sums *sums, const struct row_batch *rows,
                     const struct residual *residual, size_t most)
{
    for (size_t at = 0; at < rows->count; at++) {
        const struct row row = row_at(rows, at);
        add_moments(&sums->one, residual[at], 1);
        for (size_t i = 0; i < row.size; i++) {
            add_moments((struct moments *)sums->feature.bytes + row.slot[i], residual[at],
                        row.value[i]);
            if (!add_pairs(sums, &row, i, residual[at], most))
                return false;
        }
    }
    return true;
}

enum term {
    ONE,
    LEFT,
    RIGHT,
    PRODUCT,
    TERMS
};

struct gram {
    double at[TERMS][TERMS];
};

static struct gram gram_of(struct moments one, struct moments a, struct moments b,
                           const struct pair_sums *pair, enum weighting w)
{
    const struct moments z = pair->product;
    return (struct gram){{
        {one.second[w], a.first[w], b.first[w], z.first[w]},
        {a.first[w], a.second[w], z.first[w], pair->with_left[w]},
        {b.first[w], z.first[w], b.second[w], pair->with_right[w]},
        {z.first[w], pair->with_left[w], pair->with_right[w], z.second[w]},
    }};
}

static double inner(const struct gram *gram, const double u[TERMS], const double v[TERMS])
{
    double sum = 0;
    for (int i = 0; i < TERMS; i++)
        for (int j = 0; j < TERMS; j++)
            sum += u[i] * gram->at[i][j] * v[j];
    return sum;
}

/* Gram-Schmidt on the terms leaves r as the last. Returns false if nothing is left of it. */
static bool score_pair(struct moments one, struct moments a, struct moments b,
                       const struct pair_sums *pair, struct scored_pair *scored)
{
    const struct gram expected = gram_of(one, a, b, pair, EXPECTED);
    const struct gram observed = gram_of(one, a, b, pair, OBSERVED);
    double term[TERMS][TERMS] = {{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1}};
    for (int k = 0; k < PRODUCT; k++) {
        const double size = inner(&expected, term[k], term[k]);
        for (int i = k + 1; i < TERMS && size > COLLINEAR * expected.at[k][k]; i++) {
            const double share = inner(&expected, term[i], term[k]) / size;
            for (int j = 0; j <= k; j++)
                term[i][j] -= share * term[k][j];
        }
    }
    const double *r = term[PRODUCT];
    const double size = inner(&expected, r, r);
    if (!(size > COLLINEAR * expected.at[PRODUCT][PRODUCT]))
        return false;
    const double dispersion = one.second[OBSERVED] / one.second[EXPECTED];
    const double slope =
        r[ONE] * one.slope + r[LEFT] * a.slope + r[RIGHT] * b.slope + pair->product.slope;
    const double variance = fmax(dispersion * size, inner(&observed, r, r));
    scored->score = slope / variance * slope;
    scored->information = size / variance * size;
    return isfinite(scored->score);
}

bool pair_scores_make(struct pair_scores *scores, const struct row_batch *rows, size_t slots,
                      const struct residual *residual, size_t most)
{
    struct sums sums = {0};
    map_init(&sums.places);
    const bool made = block_reserve(&sums.feature, slots, sizeof(struct moments)) &&
                      add_rows(&sums, rows, residual, most) &&
                      block_reserve(&scores->pair, sums.places.count, sizeof(struct scored_pair));
    const struct moments *feature = sums.feature.bytes;
    scores->count = 0;
    for (size_t place = 0; made && place < sums.places.count; place++) {
        const struct pair_sums *pair = (const struct pair_sums *)sums.pair.bytes + place;
        const uint64_t key = map_indices(&sums.places)[place];
        struct scored_pair scored = {(uint32_t)(key >> 32), (uint32_t)key, .rows = pair->rows};
        if (score_pair(sums.one, feature[scored.left], feature[scored.right], pair, &scored))
            ((struct scored_pair *)scores->pair.bytes)[scores->count++] = scored;
    }
    block_free(&sums.feature);
    block_free(&sums.pair);
    map_free(&sums.places);
    return made;
}
