#include "features/cross_set.h"

#include "base/bounds.h"
#include "ensemble/median_of_means.h"
#include "ensemble/row.h"

enum state {
    PLAIN,
    RETIRED,
    MULTIPLIED,
    SPARED,
    FIXED,
};

struct role {
    uint32_t first; /* 1 + the place of the first cross that this factor leads to */
    uint32_t note;  /* 0 between calls; 1 + its place in a row, or the number of its crosses */
    enum state state;
};

static struct role *roles(const struct cross_set *crosses)
{
    return crosses->by_slot.bytes;
}

bool cross_set_reserve(struct cross_set *crosses, size_t count, size_t slots)
{
    if (!block_reserve(&crosses->list, count, sizeof(struct cross)) ||
        !block_reserve(&crosses->next, count, sizeof(uint32_t)) ||
        !block_reserve(&crosses->by_slot, slots, sizeof(struct role)))
        return false;
    crosses->slots = slots > crosses->slots ? slots : crosses->slots;
    return true;
}

void cross_set_add(struct cross_set *crosses, struct cross cross)
{
    if (roles(crosses)[cross.slot].state >= MULTIPLIED)
        return;
    roles(crosses)[cross.slot].state = MULTIPLIED;
    cross_set_list(crosses)[crosses->count++] = cross;
}

static void unlink_all(struct cross_set *crosses)
{
    const struct cross *list = cross_set_list(crosses);
    for (size_t k = 0; k < crosses->count; k++)
        roles(crosses)[list[k].left].first = roles(crosses)[list[k].right].first = 0;
}

/* A cross is reached from the factor that has fewer, so a common feature leads to few. */
void cross_set_link(struct cross_set *crosses)
{
    const struct cross *list = cross_set_list(crosses);
    struct role *role = roles(crosses);
    unlink_all(crosses);
    for (size_t k = 0; k < crosses->count; k++) {
        role[list[k].left].note++;
        role[list[k].right].note++;
    }
    for (size_t k = crosses->count; k-- > 0;) {
        struct role *left = &role[list[k].left], *right = &role[list[k].right];
        struct role *leader = left->note <= right->note ? left : right;
        ((uint32_t *)crosses->next.bytes)[k] = leader->first;
        leader->first = (uint32_t)k + 1;
    }
    for (size_t k = 0; k < crosses->count; k++)
        role[list[k].left].note = role[list[k].right].note = 0;
}

void cross_set_fix(struct cross_set *crosses, size_t count)
{
    for (; crosses->fixed < count; crosses->fixed++)
        roles(crosses)[cross_set_list(crosses)[crosses->fixed].slot].state = FIXED;
}

bool cross_set_is_fixed(const struct cross_set *crosses, uint32_t slot)
{
    return slot < crosses->slots && roles(crosses)[slot].state == FIXED;
}

void cross_set_spare(struct cross_set *crosses, uint32_t slot)
{
    if (slot < crosses->slots && roles(crosses)[slot].state == MULTIPLIED)
        roles(crosses)[slot].state = SPARED;
}

void cross_set_retire(struct cross_set *crosses, void (*retired)(void *context, uint32_t slot),
                      void *context)
{
    struct cross *list = cross_set_list(crosses);
    unlink_all(crosses);
    size_t kept = 0;
    for (size_t k = 0; k < crosses->count; k++) {
        struct role *role = &roles(crosses)[list[k].slot];
        if (role->state != FIXED)
            role->state = role->state == SPARED ? MULTIPLIED : RETIRED;
        if (role->state != RETIRED)
            list[kept++] = list[k];
        else
            retired(context, list[k].slot);
    }
    crosses->count = kept;
    cross_set_link(crosses);
}

void cross_set_forget(struct cross_set *crosses, uint32_t slot)
{
    if (slot < crosses->slots)
        roles(crosses)[slot].state = PLAIN;
}

bool cross_set_know(const struct cross_set *crosses, uint32_t slot)
{
    return slot < crosses->slots && roles(crosses)[slot].state != PLAIN;
}

static void append_products(const struct cross_set *crosses, const struct row *row, uint32_t factor,
                            struct sparse_buffer *entries)
{
    const struct role *role = roles(crosses);
    const uint32_t *next = crosses->next.bytes;
    for (uint32_t k = role[factor].first; k; k = next[k - 1]) {
        const struct cross cross = cross_set_list(crosses)[k - 1];
        const uint32_t left = role[cross.left].note, right = role[cross.right].note;
        if (!left || !right || role[cross.slot].note)
            continue;
        const double product = row->value[left - 1] * row->value[right - 1];
        if (product != 0)
            sparse_append(entries, cross.slot, clip(product, MODEL_LARGEST_VALUE));
    }
}

static void append_row(struct cross_set *crosses, const struct row *row,
                       struct sparse_buffer *entries)
{
    for (size_t i = 0; i < row->size; i++) {
        sparse_append(entries, row->slot[i], row->value[i]);
        if (row->slot[i] < crosses->slots)
            roles(crosses)[row->slot[i]].note = (uint32_t)i + 1;
    }
    for (size_t i = 0; i < row->size; i++)
        if (row->slot[i] < crosses->slots)
            append_products(crosses, row, row->slot[i], entries);
    for (size_t i = 0; i < row->size; i++)
        if (row->slot[i] < crosses->slots)
            roles(crosses)[row->slot[i]].note = 0;
}

bool cross_set_multiply(struct cross_set *crosses, struct row_batch *rows,
                        struct crossed_rows *into)
{
    if (!crosses->count || !rows->count)
        return true;
    if (!block_reserve(&into->start, rows->count + 1, sizeof(uint64_t)))
        return false;
    uint64_t *start = into->start.bytes;
    into->entries.size = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct row row = row_at(rows, i);
        if (!sparse_reserve(&into->entries, into->entries.size + row.size + crosses->count))
            return false;
        append_row(crosses, &row, &into->entries);
        start[i + 1] = into->entries.size;
        if (start[i + 1] - start[i] > rows->widest)
            rows->widest = start[i + 1] - start[i];
    }
    rows->start = start;
    rows->slot = into->entries.slot.bytes;
    rows->value = into->entries.value.bytes;
    rows->dense = false;
    return true;
}

static void transfer_retired(struct cross_set *crosses, size_t slots, struct archive *archive)
{
    size_t count = 0;
    for (uint32_t slot = 0; slot < crosses->slots; slot++)
        count += roles(crosses)[slot].state == RETIRED;
    archive_size(archive, &count, slots, "the number of retired crosses");
    for (uint32_t slot = 0; count > 0 && archive_ok(archive); count--, slot++) {
        while (!archive_loading(archive) && roles(crosses)[slot].state != RETIRED)
            slot++;
        archive_u32(archive, &slot, 1);
        if (!archive_loading(archive) || !archive_require(archive, slot < slots, "a retired cross"))
            continue;
        if (cross_set_reserve(crosses, 0, slots))
            roles(crosses)[slot].state = RETIRED;
        else
            archive_no_memory(archive);
    }
}

void cross_set_transfer(struct cross_set *crosses, size_t slots, struct archive *archive)
{
    if (archive_loads_old(archive, PART_CROSSES, NULL))
        return;
    transfer_retired(crosses, slots, archive);
    const bool loading = archive_loading(archive);
    size_t count = crosses->count;
    archive_size(archive, &count, slots, "the number of crosses");
    if (loading && count && !cross_set_reserve(crosses, count, slots))
        archive_no_memory(archive);
    for (size_t k = 0; k < count && archive_ok(archive); k++) {
        struct cross cross = loading ? (struct cross){0} : cross_set_list(crosses)[k];
        archive_u32(archive, &cross.slot, 1);
        archive_u32(archive, &cross.left, 1);
        archive_u32(archive, &cross.right, 1);
        const bool known = cross.slot < slots && cross.left < slots && cross.right < slots;
        if (loading && archive_require(archive, known, "a feature of a cross"))
            cross_set_add(crosses, cross);
    }
    size_t fixed = crosses->fixed;
    archive_size(archive, &fixed, crosses->count, "the number of fixed crosses");
    if (loading) {
        cross_set_fix(crosses, fixed);
        cross_set_link(crosses);
    }
}

size_t cross_set_memory(const struct cross_set *crosses)
{
    return crosses->list.size + crosses->next.size + crosses->by_slot.size;
}

void cross_set_free(struct cross_set *crosses)
{
    block_free(&crosses->list);
    block_free(&crosses->next);
    block_free(&crosses->by_slot);
    *crosses = (struct cross_set){0};
}

size_t crossed_rows_memory(const struct crossed_rows *rows)
{
    return rows->start.size + rows->entries.slot.size + rows->entries.value.size;
}

void crossed_rows_free(struct crossed_rows *rows)
{
    block_free(&rows->start);
    sparse_free(&rows->entries);
}
