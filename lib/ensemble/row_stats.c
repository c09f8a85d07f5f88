#include "ensemble/row_stats.h"

/* Labels in runs change this many times less often than if they were shuffled. Time series with
 * long runs, such as the direction of a price, reach about 3. Fewer changes to expect than the
 * second number prove nothing. */
static const double RUN_FACTOR = 5;
static const double FEWEST_EXPECTED_CHANGES = 10;

/* Or, of at least so many changes, this many go one way for each that goes the other. Or they turn
 * only once in the third number, where an hourly series with no noise turns once in 12. */
enum {
    FEWEST_CHANGES = 32,
    ONE_WAY_ODDS = 6,
    CHANGES_PER_TURN = 128,
};

size_t label_bucket(double label)
{
    const uint64_t bits = (union {
                              double real;
                              uint64_t bits;
                          }){label + 0.0}
                              .bits;
    return (bits ^ bits >> 32) * GOLDEN_FRACTION >> (64 - LABEL_BUCKET_BITS);
}

double row_stats_add(struct row_stats *stats, struct loss loss, const struct row *row)
{
    if (stats->rows > 0) {
        const bool rises = row->label > stats->last_label, falls = row->label < stats->last_label;
        stats->rises += rises;
        stats->falls += falls;
        stats->turns += stats->turns % 2 ? rises : falls;
    }
    stats->last_label = row->label;
    stats->labels[label_bucket(row->label)]++;
    stats->rows++;

    if (!loss_entry(loss)->two_classes && !loss_entry(loss)->many_classes) {
        median_of_means_add(&stats->label, row_target(row, loss));
        const double deviation = row_target(row, loss) - stats->label.value;
        median_of_means_add(&stats->squared_deviation, deviation * deviation);
    }
    if (loss_entry(loss)->log_link)
        median_of_means_add(&stats->offset, row->offset);
    stats->aggregated |= row->copies > 1;
    return row_weights_add(&stats->weights, row->weight);
}

static double changes_if_shuffled(const struct row_stats *stats)
{
    double sum = 0, squares = 0;
    for (size_t k = 0; k < LABEL_BUCKETS; k++) {
        sum += (double)stats->labels[k];
        squares += (double)stats->labels[k] * (double)stats->labels[k];
    }
    return sum > 0 ? sum - squares / sum : 0;
}

/* One block of a label makes two changes, however short the stream. */
bool labels_come_in_runs(const struct row_stats *stats)
{
    const uint64_t changes = stats->rises + stats->falls;
    const uint64_t fewer = stats->rises < stats->falls ? stats->rises : stats->falls;
    const double expected = changes_if_shuffled(stats);
    return (expected >= FEWEST_EXPECTED_CHANGES && (double)changes <= 2 + expected / RUN_FACTOR) ||
           (changes >= FEWEST_CHANGES && fewer <= changes / (ONE_WAY_ODDS + 1)) ||
           stats->turns < changes / CHANGES_PER_TURN;
}

void row_stats_transfer(struct row_stats *stats, struct archive *archive)
{
    archive_u64(archive, &stats->rows, 1);
    row_weights_transfer(&stats->weights, archive);
    median_of_means_transfer(&stats->label, archive);
    median_of_means_transfer(&stats->squared_deviation, archive);
    archive_finite(archive, &stats->last_label, 1);
    archive_u64(archive, &stats->rises, 1);
    archive_u64(archive, &stats->falls, 1);
    if (!archive_loads_old(archive, PART_LABEL_COUNTS, stats)) {
        archive_u64(archive, stats->labels, LABEL_BUCKETS);
        archive_u64(archive, &stats->turns, 1);
    }
    if (!archive_loads_old(archive, PART_OFFSETS, NULL)) {
        median_of_means_transfer(&stats->offset, archive);
        archive_flag(archive, &stats->aggregated);
    }
    archive_require(archive, stats->rows <= INT64_MAX, "the ensemble's count of rows");
}
