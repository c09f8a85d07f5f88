#include "shuffle.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "spool.h"

enum {
    PILE_BYTES = 32 << 20,
    BATCH_BYTES = 1 << 20,
    /* A shuffled pile is read at random, so rows are fetched this far ahead. */
    FETCH_ROWS = 4,
    FETCH_HEADERS = 2 * FETCH_ROWS,
    CACHE_LINE = 64,
};

/* After the values come the indices, or else the names' lengths and then the names. */
struct record {
    uint32_t words; /* its length in all, in units of 8 bytes */
    uint32_t size;
    double label, weight, offset, count;
    double value[];
};

struct place {
    uint64_t hash;
    const struct record *record;
};

/* Offsets in the file. */
struct run {
    off_t start, next, end;
};

static size_t record_bytes(const struct record *record)
{
    return record->words * sizeof(double);
}

static struct record *record_at(const struct shuffle *shuffle, size_t offset)
{
    return (struct record *)((double *)shuffle->pile.bytes + offset / sizeof(double));
}

static int storage_error(saew_error *error)
{
    return error_set(error, SAEW_STORAGE,
                     "cannot shuffle the rows in %s ($TMPDIR): %s; --in-order needs no room there",
                     spool_directory(), strerror(errno));
}

/* It leaves out the label, since a class's number depends on which came first. */
static uint64_t hash_of(const struct record *record)
{
    return XXH3_64bits(&record->weight, record_bytes(record) - offsetof(struct record, weight));
}

static int by_content(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    if (first->hash != second->hash)
        return first->hash > second->hash ? 1 : -1;
    return (first->record->label > second->record->label) -
           (first->record->label < second->record->label);
}

/* With `forget_order`, the rows are first put in an order that depends on their content alone. */
static bool shuffle_pile(struct shuffle *shuffle, bool forget_order)
{
    if (!block_reserve(&shuffle->order, shuffle->pile_rows, sizeof(struct place)))
        return false;
    struct place *order = shuffle->order.bytes;
    for (size_t row = 0, offset = 0; row < shuffle->pile_rows; row++) {
        const struct record *record = record_at(shuffle, offset);
        order[row] = (struct place){forget_order ? hash_of(record) : 0, record};
        offset += record_bytes(record);
    }
    if (forget_order)
        qsort(order, shuffle->pile_rows, sizeof *order, by_content);
    for (size_t left = shuffle->pile_rows; left > 1; left--) {
        struct place *drawn = order + (size_t)(erand48(shuffle->random) * (double)left);
        const struct place last = order[left - 1];
        order[left - 1] = *drawn;
        *drawn = last;
    }
    shuffle->next = 0;
    return true;
}

static const struct record *next_record(struct shuffle *shuffle)
{
    const struct place *place = (const struct place *)shuffle->order.bytes + shuffle->next++;
    if (shuffle->next + FETCH_HEADERS <= shuffle->pile_rows) {
        __builtin_prefetch(place[FETCH_HEADERS].record);
        const struct record *soon = place[FETCH_ROWS].record;
        for (size_t offset = CACHE_LINE; offset < record_bytes(soon); offset += CACHE_LINE)
            __builtin_prefetch((const char *)soon + offset);
    }
    return place->record;
}

static int write_run(struct shuffle *shuffle, saew_error *error)
{
    if (!shuffle_pile(shuffle, false) ||
        !block_reserve(&shuffle->runs, shuffle->run_count + 1, sizeof(struct run)))
        return error_no_memory(error);
    if (!shuffle->file && !(shuffle->file = spool_open()))
        return storage_error(error);
    const off_t start = ftello(shuffle->file);
    while (shuffle->next < shuffle->pile_rows) {
        const struct record *record = next_record(shuffle);
        if (!fwrite_unlocked(record, record_bytes(record), 1, shuffle->file))
            return storage_error(error);
    }
    ((struct run *)shuffle->runs.bytes)[shuffle->run_count++] =
        (struct run){start, start, start + (off_t)shuffle->pile_bytes};
    shuffle->pile_bytes = shuffle->pile_rows = shuffle->next = 0;
    return fflush(shuffle->file) ? storage_error(error) : SAEW_OK;
}

static bool pile_row(struct shuffle *shuffle, const saew_examples *examples,
                     const saew_extras *extras, size_t row)
{
    const saew_vector *entries = &examples->x.entries;
    const size_t first = examples->x.indptr[row], size = examples->x.indptr[row + 1] - first;
    size_t key_bytes = size * (entries->name ? sizeof(uint16_t) : sizeof(uint64_t));
    for (size_t k = 0; entries->name && k < size; k++)
        key_bytes += entries->name[first + k].length;
    const size_t words = (sizeof(struct record) + key_bytes - 1) / sizeof(double) + 1 + size;
    if (!block_reserve(&shuffle->pile, shuffle->pile_bytes + words * sizeof(double), 1))
        return false;
    struct record *record = record_at(shuffle, shuffle->pile_bytes);
    ((double *)record)[words - 1] = 0; /* the padding is hashed too */
    *record = (struct record){(uint32_t)words,
                              (uint32_t)size,
                              examples->y[row],
                              examples->weight ? examples->weight[row] : 1,
                              extras->offset ? extras->offset[row] : 0,
                              extras->count ? extras->count[row] : 1};
    shuffle->pile_bytes += record_bytes(record);
    shuffle->pile_rows++;
    if (size == 0)
        return true;
    void *keys = mempcpy(record->value, entries->value + first, size * sizeof(double));
    if (!entries->name) {
        memcpy(keys, entries->index + first, key_bytes);
        return true;
    }
    uint16_t *length = keys;
    for (size_t k = 0; k < size; k++)
        length[k] = (uint16_t)entries->name[first + k].length;
    memcpy(length + size, entries->name[first].text, key_bytes - size * sizeof *length);
    return true;
}

int shuffle_add(struct shuffle *shuffle, const saew_examples *examples, const saew_extras *extras,
                saew_error *error)
{
    shuffle->named |= examples->x.entries.name != NULL;
    shuffle->rows += examples->x.rows;
    for (size_t row = 0; row < examples->x.rows; row++)
        if (!pile_row(shuffle, examples, extras, row))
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
    while (shuffle->pile_bytes + sizeof(struct record) <= limit) {
        const size_t own = record_bytes(record_at(shuffle, shuffle->pile_bytes));
        if (shuffle->pile_bytes + own > limit)
            break;
        shuffle->pile_bytes += own;
        shuffle->pile_rows++;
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
    return code || shuffle_pile(shuffle, !shuffle->file) ? code : error_no_memory(error);
}

static bool unpack(const struct record *record, struct row_builder *rows)
{
    const size_t size = record->size, first = rows->entries;
    if (!row_builder_reserve(rows, rows->rows + 1, first + size) ||
        !block_reserve(&rows->text, rows->text_size + record_bytes(record), 1))
        return false;
    memcpy((double *)rows->value.bytes + first, record->value, size * sizeof(double));
    const void *keys = record->value + size;
    if (rows->named) {
        const uint16_t *length = keys;
        size_t text_bytes = 0;
        for (size_t k = 0; k < size; k++)
            text_bytes += ((saew_name *)rows->name.bytes)[first + k].length = length[k];
        memcpy((char *)rows->text.bytes + rows->text_size, length + size, text_bytes);
        rows->text_size += text_bytes;
    } else {
        memcpy((uint64_t *)rows->index.bytes + first, keys, size * sizeof(uint64_t));
    }
    rows->entries += size;
    return row_builder_end_row_with(rows, record->label, record->weight, record->offset,
                                    record->count);
}

int shuffle_take(struct shuffle *shuffle, struct row_builder *rows, saew_error *error)
{
    row_builder_truncate(rows, 0);
    rows->named = shuffle->named;
    for (size_t bytes = 0; bytes < BATCH_BYTES && shuffle->rows_taken < shuffle->rows;) {
        const bool begins = shuffle->rows_taken == 0;
        if (begins || shuffle->next == shuffle->pile_rows) {
            const int code = next_round(shuffle, error);
            if (code)
                return code;
            if (shuffle->pile_rows == 0)
                continue;
        }
        const struct record *record = next_record(shuffle);
        if (!unpack(record, rows))
            return error_no_memory(error);
        bytes += record_bytes(record);
        shuffle->rows_taken++;
    }
    return SAEW_OK;
}

void shuffle_free(struct shuffle *shuffle)
{
    if (shuffle->file)
        (void)fclose(shuffle->file);
    block_free(&shuffle->pile);
    block_free(&shuffle->order);
    block_free(&shuffle->runs);
    *shuffle = (struct shuffle){0};
}
