#include "features/stage.h"

#include "base/error.h"
#include "features/evictor.h"
#include "loss/validate.h"

enum {
    /* With the set mostly empty, the branch on a collision is predictable. */
    SMALLEST_SET_BITS = 11,
    LARGEST_ROW = 1 << 30,
    SIEVE = 1 << 13,
    WIDEST_SIFTED = 256, /* in a wider row, too many slots would share their bits */
};

static bool is_identity(const uint32_t *slot, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (slot[i] != i)
            return false;
    return true;
}

/* Rising indices cannot repeat, and most files and libraries give them so. */
static bool rises(const uint64_t *index, const struct row_batch *rows)
{
    for (size_t row = 0; row < rows->count; row++)
        for (size_t at = rows->start[row] + 1; at < rows->start[row + 1]; at++)
            if (index[at] <= index[at - 1])
                return false;
    return true;
}

static bool came_before(const uint32_t *slot, size_t from, size_t at)
{
    while (slot[from] != slot[at])
        from++;
    return from < at;
}

/* Whether no row has a slot twice, or false if the rows are too wide to tell cheaply. A row marks
 * its slots' low bits in a sieve, and only a slot whose bits are already marked is searched for. */
static bool surely_distinct(const struct row_batch *rows)
{
    if (rows->widest > WIDEST_SIFTED)
        return false;
    uint8_t sieve[SIEVE];
    const uint32_t *restrict slot = rows->slot;
    for (size_t row = 0; row < rows->count; row++) {
        const uint8_t mark = (uint8_t)(1 + row % UINT8_MAX);
        if (mark == 1)
            memset(sieve, 0, sizeof sieve);
        const size_t from = rows->start[row];
        const size_t to = rows->start[row + 1];
        for (size_t at = from; at < to; at++) {
            uint8_t *place = &sieve[slot[at] % SIEVE];
            if (*place == mark && came_before(slot, from, at))
                return false;
            *place = mark;
        }
    }
    return true;
}

static bool any_absent(const uint32_t *slot, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (slot[i] == MAP_ABSENT)
            return true;
    return false;
}

/* Moves entries `from` up to `to` down to `first`, adding up repeats and leaving out absent slots.
 * Returns where they now end. The set holds a slot's place in the row, above the stamp, so it is
 * emptied for the next row at no cost. Emptying a base/map.h for each row is over 20 times slower.
 */
static size_t merge_row(struct stage *stage, unsigned bits, const double *given, size_t from,
                        size_t to, size_t first)
{
    uint32_t *seen = stage->seen.bytes;
    if (stage->stamp > UINT32_MAX - LARGEST_ROW) {
        memset(seen, 0, stage->seen.size);
        stage->stamp = 0;
    }
    const uint32_t stamp = stage->stamp;
    const uint32_t mask = (UINT32_C(1) << bits) - 1;
    const uint32_t *all = stage->slot.bytes;
    uint32_t *slot = (uint32_t *)stage->slot.bytes + first;
    double *value = (double *)stage->value.bytes + first;
    uint32_t size = 0;
    for (size_t at = from; at < to; at++) {
        const uint32_t next = all[at];
        if (next == MAP_ABSENT)
            continue;
        uint32_t place = next * 0x9e3779b1U >> (32 - bits);
        /* An odd stride of the slot's own keeps runs of slots from piling up. */
        while (seen[place] > stamp && slot[seen[place] - stamp - 1] != next)
            place = (place + 2 * next + 1) & mask;
        if (seen[place] > stamp) {
            value[seen[place] - stamp - 1] += given[at];
        } else {
            slot[size] = next;
            value[size] = given[at];
            seen[place] = stamp + ++size;
        }
    }
    stage->stamp += size;
    return first + size;
}

static int merge_rows(struct stage *stage, struct row_batch *rows, saew_error *error)
{
    if (rows->widest > LARGEST_ROW)
        return error_set(error, SAEW_LIMIT, "a row passes the limit of %d values", LARGEST_ROW);
    unsigned bits = SMALLEST_SET_BITS;
    while ((size_t)1 << bits < 2 * rows->widest)
        bits++;
    if (!block_reserve(&stage->seen, (size_t)1 << bits, sizeof(uint32_t)) ||
        !block_reserve(&stage->value, rows->start[rows->count], sizeof(double)))
        return error_no_memory(error);
    uint64_t *start = stage->start.bytes; /* `rows->start` may be this very array */
    size_t from = 0;
    start[0] = 0;
    for (size_t row = 0; row < rows->count; row++) {
        const size_t to = rows->start[row + 1];
        start[row + 1] = merge_row(stage, bits, rows->value, from, to, start[row]);
        from = to;
    }
    rows->start = start;
    rows->value = stage->value.bytes;
    return SAEW_OK;
}

static int look_up(struct map *table, const struct table_room *room, const saew_vector *vector,
                   uint32_t *slot, saew_error *error)
{
    if (room && room->found)
        return table_add_unfound(table, vector, slot, *room, error);
    if (room && room->evictor)
        return evictor_add(table, vector, slot, *room, error);
    return room ? table_add(table, vector, slot, *room, error)
                : table_find(table, vector, slot, error);
}

/* `rows` comes in with its count, widest, start and value. */
static int stage_entries(struct stage *stage, struct map *table, const struct table_room *room,
                         const saew_vector *entries, struct row_batch *rows, saew_error *error)
{
    if (!block_reserve(&stage->slot, entries->size, sizeof(uint32_t)))
        return error_no_memory(error);
    uint32_t *slot = stage->slot.bytes;
    rows->slot = slot;

    /* Dense rows all have the first one's slots. */
    const bool dense = !entries->index && !entries->name;
    saew_vector distinct = *entries;
    distinct.size = dense ? rows->widest : entries->size;
    const int code = look_up(table, room, &distinct, slot, error);
    if (code)
        return code;
    for (size_t row = 1; dense && row < rows->count; row++)
        memcpy(slot + row * distinct.size, slot, distinct.size * sizeof *slot);

    rows->dense = true;
    for (size_t row = 0; rows->dense && row < (dense && rows->count ? 1 : rows->count); row++)
        rows->dense = is_identity(slot + rows->start[row], rows->start[row + 1] - rows->start[row]);
    if (rows->dense)
        return SAEW_OK;
    const bool clean =
        ((room && !(room->evictor && room->evictor->active)) || !any_absent(slot, distinct.size)) &&
        (dense || (entries->index && rises(entries->index, rows)) || surely_distinct(rows));
    return clean ? SAEW_OK : merge_rows(stage, rows, error);
}

int stage_matrix(struct stage *stage, struct map *table, const struct table_room *room,
                 const saew_matrix *x, struct row_batch *rows, saew_error *error)
{
    *rows = (struct row_batch){.count = x->rows, .start = x->indptr, .value = x->entries.value};
    if (check_matrix(x, &rows->widest, error))
        return SAEW_INVALID;
    if (x->rows == SIZE_MAX || !block_reserve(&stage->start, x->rows + 1, sizeof(uint64_t)))
        return error_no_memory(error);
    if (!x->indptr) {
        uint64_t *start = stage->start.bytes;
        for (size_t row = 0; row <= x->rows; row++)
            start[row] = row * x->columns;
        rows->start = start;
    }
    if (!rows->value)
        rows->value = stage->start.bytes; /* there are no values, but rows must point somewhere */
    return stage_entries(stage, table, room, &x->entries, rows, error);
}

int stage_vector(struct stage *stage, struct map *table, struct table_room room,
                 const saew_vector *vector, struct sparse *staged, saew_error *error)
{
    if (vector->size && !vector->index && !vector->name && vector->size <= table->identical) {
        *staged = (struct sparse){.size = vector->size, .value = vector->value};
        return check_values("value", vector->value, vector->size, error);
    }
    const saew_matrix x = {.rows = 1, .columns = vector->size, .entries = *vector};
    struct row_batch rows;
    const int code = stage_matrix(stage, table, &room, &x, &rows, error);
    if (code)
        return code;
    *staged = (struct sparse){
        .size = rows.start[1], .slot = rows.dense ? NULL : rows.slot, .value = rows.value};
    return SAEW_OK;
}

size_t stage_memory(const struct stage *stage)
{
    return stage->start.size + stage->slot.size + stage->value.size + stage->seen.size;
}

void stage_free(struct stage *stage)
{
    block_free(&stage->start);
    block_free(&stage->slot);
    block_free(&stage->value);
    block_free(&stage->seen);
}
