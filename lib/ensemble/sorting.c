#include "ensemble/sorting.h"

#include <stdlib.h>

enum {
    STRETCHES = 32,   /* of the stream */
    WINDOW_PARTS = 4, /* a period of labels must fit in one */
    MOST_KEYS = 4096,
    MOST_RUNS = STRETCHES / 2,
    STEPS_IN_A_RUN = 32, /* more than the hours of a day or the days of a month take */
};

/* The share of its variance that a sorted column has within a part or a stretch. They allow for two
 * or three runs, or for a few rows in a hundred out of place. A seasonal feature has more. */
static const double LABEL_WITHIN = 0.3, FEATURE_WITHIN = 0.1;

/* With labels in periods, under this share of the window's variance lies between its parts, or
 * between neighbours. Sorted labels have more of the first, and their strays of the second. */
static const double PERIOD_SHARE = 0.2;

/* The share of steps between stretches that go one way. Shuffled rows are 4 deviations below it. */
static const double ONE_WAY = 0.7;

/* The label moves with a feature only if this share of its variance lies between stretches. */
static const double LEAST_BETWEEN = 0.05;

/* The label's means must follow the feature's with this correlation. A sudden change gives 0.87 at
 * most. */
static const double LEAST_CORRELATION = 0.9;

/* Or else they bend: they hold this share of the label's variance, which is more than seasons do,
 * and never cover the second share of their range in two stretches, as a sudden change does. */
static const double BEND_BETWEEN = 0.4, LARGEST_MOVE = 0.5;

/* With the count of rows: that of a counter, and that of dates or times, which lie further from 0
 * than they span. A sorted normal feature has 0.98. */
static const double COUNTER_CORRELATION = 1 - 1e-8, TIME_CORRELATION = 0.99;

/* A measurement thins out at both ends: sorted, it moves this many times faster there than anywhere
 * in the middle half. So does the time of one day's traffic, but that lies over the second number
 * of its spans from 0. */
static const double TAIL_SPEED = 1.25, FAR_SPANS = 100;

/* The means of a column and of its square, in each of `count` equal parts. */
struct profile {
    size_t count;
    double mean[STRETCHES], square[STRETCHES];
    double last;
    size_t rises, falls; /* from one row to the next */
};

/* A row's part, and its share of that part's weight. */
struct place {
    size_t part;
    double share;
};

static void add(struct profile *profile, struct place place, double value)
{
    profile->mean[place.part] += place.share * value;
    profile->square[place.part] += place.share * value * value;
    profile->rises += value > profile->last;
    profile->falls += value < profile->last;
    profile->last = value;
}

/* Of the parts' means. */
static double covariance(const struct profile *a, const struct profile *b)
{
    double mean_a = 0, mean_b = 0, products = 0;
    for (size_t k = 0; k < a->count; k++) {
        mean_a += a->mean[k] / (double)a->count;
        mean_b += b->mean[k] / (double)a->count;
    }
    for (size_t k = 0; k < a->count; k++)
        products += (a->mean[k] - mean_a) * (b->mean[k] - mean_b);
    return products / (double)a->count;
}

static double correlation(const struct profile *a, const struct profile *b)
{
    return covariance(a, b) / sqrt(covariance(a, a)) / sqrt(covariance(b, b));
}

static double variance_within(const struct profile *profile, size_t part)
{
    return profile->square[part] - profile->mean[part] * profile->mean[part];
}

static double variance(const struct profile *profile)
{
    double sum = covariance(profile, profile);
    for (size_t k = 0; k < profile->count; k++)
        sum += variance_within(profile, k) / (double)profile->count;
    return sum;
}

/* Whether the parts have under this share of a variance: on average or, since a rare value may fill
 * one part alone, half of them by far. */
static bool is_narrow(const struct profile *profile, double share, double whole)
{
    size_t narrow = 0;
    for (size_t k = 0; k < profile->count; k++)
        narrow += variance_within(profile, k) < share * share * whole;
    return variance(profile) - covariance(profile, profile) < share * whole ||
           2 * narrow >= profile->count;
}

static bool labels_are_sorted(const double *label, size_t rows, double stream_variance)
{
    struct profile parts = {.count = WINDOW_PARTS};
    const size_t length = rows / WINDOW_PARTS;
    double steps = 0;
    label += rows % WINDOW_PARTS;
    for (size_t i = 1; i < length * WINDOW_PARTS; i++) {
        add(&parts, (struct place){i / length, 1 / (double)length}, label[i] - label[0]);
        steps += pow(label[i] - label[i - 1], 2) / (double)rows;
    }
    const double own = variance(&parts);
    const bool in_periods =
        steps < PERIOD_SHARE * 2 * own && covariance(&parts, &parts) < PERIOD_SHARE * own;
    return is_narrow(&parts, LABEL_WITHIN, in_periods ? own : fmax(own, stream_variance));
}

static bool is_clock(const struct profile *feature, const struct profile *number)
{
    const bool far_from_zero = feature->mean[0] > feature->mean[STRETCHES - 1] - feature->mean[0];
    return correlation(feature, number) >= (far_from_zero ? TIME_CORRELATION : COUNTER_CORRELATION);
}

static bool varies_more_than_seasons(const struct profile *label)
{
    return covariance(label, label) > BEND_BETWEEN * variance(label);
}

static bool bends(const struct profile *label)
{
    double least = INFINITY, most = -INFINITY, move = 0;
    for (size_t k = 0; k < STRETCHES; k++) {
        least = fmin(least, label->mean[k]);
        most = fmax(most, label->mean[k]);
        move = fmax(move, fabs(label->mean[k] - label->mean[k < 2 ? 0 : k - 2]));
    }
    return varies_more_than_seasons(label) && move < LARGEST_MOVE * (most - least);
}

/* A stretch that holds the end of one run and the start of the next is not narrow, so several runs
 * show only in the rows themselves. */
static bool is_in_runs(const struct profile *feature)
{
    const size_t runs = 1 + (feature->rises < feature->falls ? feature->rises : feature->falls);
    return runs <= MOST_RUNS && feature->rises + feature->falls > runs * STEPS_IN_A_RUN;
}

static bool sweeps_its_range(const struct profile *feature, const struct profile *label)
{
    double rises = 0, falls = 0;
    size_t turns = 0;
    for (size_t k = 1; k < STRETCHES; k++) {
        rises += feature->mean[k] > feature->mean[k - 1];
        falls += feature->mean[k] < feature->mean[k - 1];
        turns += k > 1 && (feature->mean[k] > feature->mean[k - 1]) !=
                              (feature->mean[k - 1] > feature->mean[k - 2]);
    }
    return (fmax(rises, falls) >= ONE_WAY * (STRETCHES - 1) ||
            (turns == 1 && varies_more_than_seasons(label))) &&
           is_narrow(feature, FEATURE_WITHIN, variance(feature));
}

static double move_at(const struct profile *feature, size_t stretch)
{
    return fabs(feature->mean[stretch] - feature->mean[stretch - 1]);
}

static bool has_tails(const struct profile *feature)
{
    double middle = 0;
    for (size_t k = STRETCHES / 4; k <= 3 * STRETCHES / 4; k++)
        middle = fmax(middle, move_at(feature, k));
    const double rise = feature->mean[STRETCHES - 1] - feature->mean[0];
    return fmin(move_at(feature, 1), move_at(feature, STRETCHES - 1)) > TAIL_SPEED * middle &&
           !(rise > 0 && feature->mean[0] > FAR_SPANS * rise);
}

/* A feature that rises all through the stream may be a running total. So either its shape or the
 * label must show that it is not. */
static bool is_key(const struct profile *feature, const struct profile *label,
                   const struct profile *number)
{
    const bool moves = covariance(label, label) > LEAST_BETWEEN * variance(label);
    const bool follows = moves && fabs(correlation(feature, label)) >= LEAST_CORRELATION;
    return ((sweeps_its_range(feature, label) && (follows || bends(label))) ||
            (is_in_runs(feature) && (follows || has_tails(feature)))) &&
           !is_clock(feature, number);
}

/* A feature that can order the rows is in nearly all of them, so those of one row are tried. */
static bool find_key(saew_matrix x, size_t slots, const struct place *place,
                     const struct profile *label, const struct profile *number, bool *found)
{
    const size_t first = x.indptr[x.rows / 2], size = x.indptr[x.rows / 2 + 1] - first;
    const size_t keys = size < MOST_KEYS ? size : MOST_KEYS;
    uint16_t *key_of = calloc(slots + 1, sizeof *key_of); /* 0 for the others */
    struct profile *profile = calloc(keys + 1, sizeof *profile);
    const bool made = key_of && profile;
    for (size_t k = 1; made && k <= keys; k++) {
        key_of[x.entries.index[first + k - 1]] = (uint16_t)k;
        profile[k].count = STRETCHES;
    }
    for (size_t i = 0; made && i < x.rows; i++)
        for (size_t at = x.indptr[i]; at < x.indptr[i + 1]; at++)
            add(&profile[key_of[x.entries.index[at]]], place[i], x.entries.value[at]);
    for (size_t k = 1; made && k <= keys && !*found; k++)
        *found = is_key(&profile[k], label, number);
    free(key_of);
    free(profile);
    return made;
}

/* Cuts the stream into stretches of equal weight. */
static void place_rows(const struct refit_data *data, struct place *place)
{
    double total = 0, sum = 0, of_stretch[STRETCHES] = {0};
    for (size_t i = 0; i < data->builder.rows; i++)
        total += refit_data_weight(data, i);
    for (size_t i = 0; i < data->builder.rows; i++) {
        place[i].part = (size_t)fmin(sum / total * STRETCHES, STRETCHES - 1);
        sum += place[i].share = refit_data_weight(data, i);
        of_stretch[place[i].part] += place[i].share;
    }
    for (size_t i = 0; i < data->builder.rows; i++)
        place[i].share /= of_stretch[place[i].part];
}

bool find_sorting(struct refit_data *data, size_t slots, bool labels_in_runs, bool *sorted)
{
    const saew_examples rows = row_builder_examples(&data->builder);
    const size_t recent = rows.x.rows - data->old;
    *sorted = false;
    if (recent < STRETCHES)
        return true;
    struct place *place = calloc(rows.x.rows, sizeof *place);
    if (!place)
        return false;
    place_rows(data, place);
    struct profile label = {.count = STRETCHES}, number = {.count = STRETCHES};
    for (size_t i = 0; i < rows.x.rows; i++) {
        add(&label, place[i], rows.y[i] - rows.y[0]);
        add(&number, place[i], (double)refit_data_source(data, i)->number);
    }
    *sorted = labels_in_runs && labels_are_sorted(rows.y + data->old, recent, variance(&label));
    const bool done = *sorted || find_key(rows.x, slots, place, &label, &number, sorted);
    free(place);
    return done;
}
