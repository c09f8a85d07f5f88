#include "ensemble/stream.h"

/* Two labels count as sorted if, but for one block of either, they alternate this many times less
 * often than shuffled ones would. Time series with long runs alternate a few times less often. */
static const double SORTED_RUN_FACTOR = 50;
static const double CHANGES_OF_ONE_BLOCK = 2;

/* With fewer rows, or fewer changes of label to expect, the order may be chance. */
static const double FEWEST_EXPECTED_CHANGES = 10;
enum {
    FEWEST_SORTED_ROWS = 32
};

double stream_add(struct stream *stream, struct loss loss, const struct row *row)
{
    if (stream->rows > 0) {
        stream->rises += row->label > stream->last_label;
        stream->falls += row->label < stream->last_label;
    }
    stream->last_label = row->label;
    stream->positives += row->label > 0;
    stream->rows++;

    if (!loss_entry(loss)->two_classes) {
        typical_add(&stream->label, row->label);
        const double deviation = row->label - stream->label.value;
        typical_add(&stream->squared_deviation, deviation * deviation);
    }
    typical_add(&stream->weight, row->weight);
    return relative_weight(&stream->weight, row->weight);
}

static double changes_if_shuffled(const struct stream *stream)
{
    const double rows = (double)stream->rows;
    const double positives = (double)stream->positives;
    return rows > 0 ? 2 * positives * (rows - positives) / rows : 0;
}

bool stream_may_be_sorted(const struct stream *stream, struct loss loss)
{
    if (!loss_entry(loss)->two_classes)
        return stream->rises == 0 || stream->falls == 0;
    const double changes = (double)stream->rises + (double)stream->falls;
    return changes <= CHANGES_OF_ONE_BLOCK + changes_if_shuffled(stream) / SORTED_RUN_FACTOR;
}

bool stream_is_sorted(const struct stream *stream, struct loss loss)
{
    const bool varies = loss_entry(loss)->two_classes
                            ? changes_if_shuffled(stream) >= FEWEST_EXPECTED_CHANGES
                            : stream->rises > 0 || stream->falls > 0;
    return stream->rows >= FEWEST_SORTED_ROWS && varies && stream_may_be_sorted(stream, loss);
}

void stream_transfer(struct stream *stream, struct archive *archive)
{
    archive_u64(archive, &stream->rows, 1);
    typical_transfer(&stream->weight, archive);
    typical_transfer(&stream->label, archive);
    typical_transfer(&stream->squared_deviation, archive);
    archive_finite(archive, &stream->last_label, 1);
    archive_u64(archive, &stream->rises, 1);
    archive_u64(archive, &stream->falls, 1);
    archive_u64(archive, &stream->positives, 1);
    archive_require(archive, stream->rows <= INT64_MAX && stream->positives <= stream->rows,
                    "the layer's count of rows");
}
