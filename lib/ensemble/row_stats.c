#include "ensemble/row_stats.h"

/* Two classes count as sorted if
 *
 *     changes of label <= CHANGES_OF_ONE_BLOCK + changes if shuffled / SORTED_RUN_FACTOR
 *
 * Time series with long runs change only a few times less often than shuffled rows, and do not
 * count. */
static const double SORTED_RUN_FACTOR = 50;
static const double CHANGES_OF_ONE_BLOCK = 2;

/* With fewer rows, or fewer changes of label to expect, the order may be chance. */
static const double FEWEST_EXPECTED_CHANGES = 10;
enum {
    FEWEST_SORTED_ROWS = 32
};

double row_stats_add(struct row_stats *stats, struct loss loss, const struct row *row)
{
    if (stats->rows > 0) {
        stats->rises += row->label > stats->last_label;
        stats->falls += row->label < stats->last_label;
    }
    stats->last_label = row->label;
    stats->positives += row->label > 0;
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
    const double rows = (double)stats->rows;
    const double positives = (double)stats->positives;
    return rows > 0 ? 2 * positives * (rows - positives) / rows : 0;
}

bool labels_may_be_sorted(const struct row_stats *stats, struct loss loss)
{
    if (!loss_entry(loss)->two_classes)
        return stats->rises == 0 || stats->falls == 0;
    const double changes = (double)stats->rises + (double)stats->falls;
    return changes <= CHANGES_OF_ONE_BLOCK + changes_if_shuffled(stats) / SORTED_RUN_FACTOR;
}

bool labels_are_sorted(const struct row_stats *stats, struct loss loss)
{
    const bool varies = loss_entry(loss)->two_classes
                            ? changes_if_shuffled(stats) >= FEWEST_EXPECTED_CHANGES
                            : stats->rises > 0 || stats->falls > 0;
    return stats->rows >= FEWEST_SORTED_ROWS && varies && labels_may_be_sorted(stats, loss);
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
    archive_u64(archive, &stats->positives, 1);
    if (archive_format(archive) > 1) {
        median_of_means_transfer(&stats->offset, archive);
        archive_flag(archive, &stats->aggregated);
    }
    archive_require(archive, stats->rows <= INT64_MAX && stats->positives <= stats->rows,
                    "the ensemble's count of rows");
}
