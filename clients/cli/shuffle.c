#include "shuffle.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "packed_record.h"
#include "spool.h"

enum {
    PILE_BYTES = 32 << 20,
    BATCH_TEXT = 1 << 20,
    BATCH_ENTRIES = 1 << 15,
    WRITE_BYTES = 256 << 10,
    /* A shuffled pile is read at random, so rows are fetched this far ahead. */
    FETCH_ROWS = 8,
    FETCH_HEADERS = 2 * FETCH_ROWS,
    CACHE_LINE = 64,
};

struct place {
    uint64_t hash;
    const struct packed_record *record;
};

/* Offsets in the file. */
struct run {
    off_t start, next, end;
};

static struct packed_record *record_at(const struct shuffle *shuffle, size_t offset)
{
    return (struct packed_record *)((double *)shuffle->pile.bytes + offset / sizeof(double));
}

static int storage_error(saew_error *error)
{
    return error_set(error, SAEW_STORAGE,
                     "cannot shuffle the rows in %s ($TMPDIR): %s; --in-order needs no room there",
                     spool_directory(), strerror(errno));
}

/* It leaves out the label, since a class's number depends on which came first. */
static uint64_t hash_of(const struct packed_record *record)
{
    return XXH3_64bits(&record->words, packed_record_bytes(record) - sizeof record->label);
}

static int by_content(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    if (first->hash != second->hash)
        return first->hash > second->hash ? 1 : -1;
    return (first->record->label > second->record->label) -
           (first->record->label < second->record->label);
}

static const struct packed_record *listed_record(const struct shuffle *shuffle, size_t place)
{
    return record_at(shuffle, ((const uint32_t *)shuffle->order.bytes)[place] * sizeof(double));
}

/* Counts in the record at the end of the pile. */
static bool list_record(struct shuffle *shuffle)
{
    if (!block_reserve(&shuffle->order, shuffle->pile_rows + 1, sizeof(uint32_t)))
        return false;
    ((uint32_t *)shuffle->order.bytes)[shuffle->pile_rows++] =
        (uint32_t)(shuffle->pile_bytes / sizeof(double));
    shuffle->pile_bytes += packed_record_bytes(record_at(shuffle, shuffle->pile_bytes));
    return true;
}

static size_t bin_of(uint64_t hash, size_t bins)
{
    return (hash >> 32) * bins >> 32;
}

/* Hashes are spread evenly, so dealing the rows into bins does most of the sorting. `end` has room
 * for one more than the bins, and is all zeros. */
static void sort_by_content(const struct shuffle *shuffle, struct place *places, uint32_t *end,
                            size_t bins)
{
    for (size_t row = 0; row < shuffle->pile_rows; row++)
        end[1 + bin_of(hash_of(listed_record(shuffle, row)), bins)]++;
    for (size_t bin = 1; bin < bins; bin++)
        end[bin] += end[bin - 1];
    for (size_t row = 0; row < shuffle->pile_rows; row++) {
        const struct packed_record *record = listed_record(shuffle, row);
        const uint64_t hash = hash_of(record);
        places[end[bin_of(hash, bins)]++] = (struct place){hash, record};
    }
    for (size_t bin = 0, start = 0; bin < bins; start = end[bin++])
        qsort(places + start, end[bin] - start, sizeof *places, by_content);
}

/* Puts the rows in an order that depends on their content alone. */
static bool forget_order(struct shuffle *shuffle)
{
    const size_t bins = shuffle->pile_rows + 1;
    struct block places = {0}, ends = {0};
    const bool made = block_reserve(&places, shuffle->pile_rows, sizeof(struct place)) &&
                      block_reserve(&ends, bins + 1, sizeof(uint32_t));
    if (made)
        sort_by_content(shuffle, places.bytes, ends.bytes, bins);
    for (size_t row = 0; made && row < shuffle->pile_rows; row++)
        ((uint32_t *)shuffle->order.bytes)[row] =
            (uint32_t)((const double *)((struct place *)places.bytes)[row].record -
                       (double *)shuffle->pile.bytes);
    block_free(&places);
    block_free(&ends);
    return made;
}

static void shuffle_pile(struct shuffle *shuffle)
{
    uint32_t *order = shuffle->order.bytes;
    for (size_t left = shuffle->pile_rows; left > 1; left--) {
        const uint64_t draw = shuffle->draws++;
        uint32_t *drawn = order + ((XXH3_64bits(&draw, sizeof draw) >> 32) * left >> 32);
        const uint32_t last = order[left - 1];
        order[left - 1] = *drawn;
        *drawn = last;
    }
    shuffle->next = 0;
}

static const struct packed_record *next_record(struct shuffle *shuffle)
{
    const size_t place = shuffle->next++;
    if (place + FETCH_HEADERS < shuffle->pile_rows) {
        __builtin_prefetch(listed_record(shuffle, place + FETCH_HEADERS));
        const struct packed_record *soon = listed_record(shuffle, place + FETCH_ROWS);
        for (size_t end = packed_record_bytes(soon); end > 0;
             end -= end < CACHE_LINE ? end : CACHE_LINE)
            __builtin_prefetch((const char *)soon + end - 1);
    }
    return listed_record(shuffle, place);
}

static bool open_file(struct shuffle *shuffle)
{
    return (shuffle->file = spool_open()) &&
           !setvbuf(shuffle->file, shuffle->file_buffer.bytes, _IOFBF, WRITE_BYTES);
}

static int write_run(struct shuffle *shuffle, saew_error *error)
{
    shuffle_pile(shuffle);
    if (!block_reserve(&shuffle->file_buffer, WRITE_BYTES, 1) ||
        !block_reserve(&shuffle->runs, shuffle->run_count + 1, sizeof(struct run)))
        return error_no_memory(error);
    if (!shuffle->file && !open_file(shuffle))
        return storage_error(error);
    const off_t start = ftello(shuffle->file);
    while (shuffle->next < shuffle->pile_rows) {
        const struct packed_record *record = next_record(shuffle);
        if (!fwrite_unlocked(record, packed_record_bytes(record), 1, shuffle->file))
            return storage_error(error);
    }
    ((struct run *)shuffle->runs.bytes)[shuffle->run_count++] =
        (struct run){start, start, start + (off_t)shuffle->pile_bytes};
    shuffle->pile_bytes = shuffle->pile_rows = shuffle->next = 0;
    return fflush(shuffle->file) ? storage_error(error) : SAEW_OK;
}

int shuffle_add(struct shuffle *shuffle, const saew_examples *examples, const saew_extras *extras,
                saew_error *error)
{
    shuffle->named |= examples->x.entries.name != NULL;
    shuffle->rows += examples->x.rows;
    for (size_t row = 0; row < examples->x.rows; row++)
        if (!packed_record_write(&shuffle->pile, shuffle->pile_bytes, examples, extras, row) ||
            !list_record(shuffle))
            return error_no_memory(error);
    return shuffle->pile_bytes < PILE_BYTES ? SAEW_OK : write_run(shuffle, error);
}

/* Piles the run's whole rows that end within this round's share of it. */
static int read_share(struct shuffle *shuffle, struct run *run, saew_error *error)
{
    const off_t rounds_left = (off_t)(shuffle->run_count - shuffle->round);
    const off_t end = run->end - (run->end - run->start) / (off_t)shuffle->run_count * rounds_left;
    const size_t bytes = (size_t)(end - run->next), limit = shuffle->pile_bytes + bytes;
    if (!block_reserve(&shuffle->pile, limit, 1))
        return error_no_memory(error);
    if (pread(fileno(shuffle->file), record_at(shuffle, shuffle->pile_bytes), bytes, run->next) !=
        (ssize_t)bytes)
        return storage_error(error);
    while (shuffle->pile_bytes + sizeof(struct packed_record) <= limit) {
        const size_t own = packed_record_bytes(record_at(shuffle, shuffle->pile_bytes));
        if (shuffle->pile_bytes + own > limit)
            break;
        if (!list_record(shuffle))
            return error_no_memory(error);
        run->next += (off_t)own;
    }
    return SAEW_OK;
}

static int next_round(struct shuffle *shuffle, saew_error *error)
{
    int code = SAEW_OK;
    if (shuffle->file) {
        if (shuffle->round++ == 0 && shuffle->pile_rows)
            code = write_run(shuffle, error);
        shuffle->pile_bytes = shuffle->pile_rows = 0;
    }
    for (size_t k = 0; !code && k < shuffle->run_count; k++)
        code = read_share(shuffle, (struct run *)shuffle->runs.bytes + k, error);
    if (!code && !shuffle->file && !forget_order(shuffle))
        code = error_no_memory(error);
    shuffle_pile(shuffle);
    return code;
}

int shuffle_take(struct shuffle *shuffle, struct row_builder *rows, saew_error *error)
{
    row_builder_truncate(rows, 0);
    rows->named = shuffle->named;
    while (rows->text_size < BATCH_TEXT && rows->entries + rows->rows < BATCH_ENTRIES &&
           shuffle->rows_taken < shuffle->rows) {
        const bool begins = shuffle->rows_taken == 0;
        if (begins || shuffle->next == shuffle->pile_rows) {
            const int code = next_round(shuffle, error);
            if (code)
                return code;
            if (shuffle->pile_rows == 0)
                continue;
        }
        if (!packed_record_read(next_record(shuffle), rows))
            return error_no_memory(error);
        shuffle->rows_taken++;
    }
    return SAEW_OK;
}

void shuffle_free(struct shuffle *shuffle)
{
    if (shuffle->file)
        (void)fclose(shuffle->file);
    block_free(&shuffle->file_buffer);
    block_free(&shuffle->pile);
    block_free(&shuffle->order);
    block_free(&shuffle->runs);
    *shuffle = (struct shuffle){0};
}
