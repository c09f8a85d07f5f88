#include "ensemble/history.h"

enum {
    /* A row that would take more than this part of the room is left out, or it would thin all the
     * others. */
    LARGEST_ROW_PART = 16,
    MOST_SAVED_BYTES = 16 << 20,
};

static struct kept_row *row_at_byte(const struct history *history, size_t place)
{
    return (struct kept_row *)((double *)history->records.bytes + place / sizeof(double));
}

static size_t class_of(const struct history *history, double label)
{
    return history->two_classes && label > 0;
}

/* Multiples of the golden ratio spread evenly over every stretch of rows and every period. */
bool history_samples(uint64_t number, size_t halvings)
{
    return halvings < HISTORY_MOST_HALVINGS && number * GOLDEN_FRACTION <= UINT64_MAX >> halvings;
}

static bool is_sampled(const struct history *history, const struct kept_row *row)
{
    return history_samples(row->number, history->halvings[class_of(history, row->label)]);
}

bool history_has_room(const struct kept_row *row, struct history_limit limit)
{
    return limit.rows && kept_row_bytes(row->size) <= limit.bytes / LARGEST_ROW_PART;
}

bool history_reserve(struct history *history, size_t bytes, struct history_limit limit)
{
    const size_t held = limit.bytes > history->bytes ? limit.bytes : history->bytes;
    const size_t most = held + limit.bytes / LARGEST_ROW_PART, wanted = history->bytes + bytes;
    return block_reserve(&history->records, wanted < most ? wanted : most, 1);
}

static void append(struct history *history, const struct kept_row *row)
{
    const size_t bytes = kept_row_bytes(row->size);
    history->rows[class_of(history, row->label)]++;
    memmove(row_at_byte(history, history->bytes), row, bytes);
    history->bytes += bytes;
}

static void halve_commoner_class(struct history *history)
{
    const size_t end = history->bytes;
    history->halvings[history->rows[1] > history->rows[0]]++;
    history->rows[0] = history->rows[1] = history->bytes = 0;
    for (size_t place = 0; place < end;) {
        const struct kept_row *row = row_at_byte(history, place);
        place += kept_row_bytes(row->size);
        if (is_sampled(history, row))
            append(history, row);
    }
}

void history_add(struct history *history, const struct kept_row *row, struct history_limit limit)
{
    if (!history_has_room(row, limit) || !is_sampled(history, row))
        return;
    append(history, row);
    while (history->rows[0] + history->rows[1] > limit.rows || history->bytes > limit.bytes)
        halve_commoner_class(history);
}

struct kept_row *history_next(const struct history *history, const struct kept_row *row)
{
    const size_t place = row ? (size_t)((const char *)row - (char *)history->records.bytes) +
                                   kept_row_bytes(row->size)
                             : 0;
    return place < history->bytes ? row_at_byte(history, place) : NULL;
}

double history_stride(const struct history *history, double label)
{
    return ldexp(1, (int)history->halvings[class_of(history, label)]);
}

/* Formats 2 and 3 have a size of 64 bits where the size and `to_mixture` are now, so that loads as
 * 0. */
static void load_row(struct history *history, uint64_t end, size_t slots, struct loss loss,
                     struct archive *archive)
{
    struct kept_row header = {0};
    kept_row_transfer_header(&header, archive);
    const size_t bytes = history->bytes + kept_row_bytes(header.size);
    if (!kept_row_check(&header, loss, archive) ||
        !archive_require(archive, bytes <= MOST_SAVED_BYTES, "the size of the history"))
        return;
    if (!block_reserve(&history->records, bytes, 1)) {
        archive_no_memory(archive);
        return;
    }
    struct kept_row *row = row_at_byte(history, history->bytes);
    *row = header;
    kept_row_transfer_entries(row, slots, archive);
    if (row->number < end)
        append(history, row);
}

void history_transfer(struct history *history, uint64_t end, size_t slots, struct loss loss,
                      struct archive *archive)
{
    size_t *halvings = history->halvings, rows = history->rows[0] + history->rows[1];
    if (!archive_loads_old(archive, PART_HISTORY_RATES, history))
        for (size_t k = 0; k < 2; k++)
            archive_size(archive, &halvings[k], HISTORY_MOST_HALVINGS, "the rate of sampling");
    archive_size(archive, &rows, MOST_SAVED_BYTES, "sampled rows");
    for (struct kept_row *row = NULL; rows > 0 && archive_ok(archive); rows--) {
        if (archive_loading(archive)) {
            load_row(history, end, slots, loss, archive);
            continue;
        }
        row = history_next(history, row);
        kept_row_transfer_header(row, archive);
        kept_row_transfer_entries(row, slots, archive);
    }
}
