#include "ensemble/window.h"

#include <float.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "ensemble/median_of_means.h"

enum {
    /* A full window is short of its rows by one chunk at most: this fraction of it. */
    CHUNKS_PER_WINDOW = 64,
    /* Chunks are sized for rows of about a dozen values, up to a size that malloc reuses without
     * going to the kernel. A longer row gets a chunk of its own. */
    USUAL_ROW_BYTES = 216,
    USUAL_CHUNK_BYTES = 120 << 10,
    /* The history holds these parts of the window's most rows and bytes. The second is small enough
     * to go in the overhead that a memory budget allows for. */
    HISTORY_ROWS_PART = 4,
    HISTORY_BYTES_PART = 16,
};

struct room {
    size_t rows, bytes;
};

struct window_chunk {
    atomic_size_t owners;
    struct window_chunk *next;
    size_t capacity;
    struct room left;
    double words[];
};

struct evictions {
    atomic_size_t owners;
    size_t slots;
    _Atomic uint64_t after_row[]; /* by slot; 0 for never */
};

static void evictions_release(struct evictions *evictions)
{
    if (evictions && atomic_fetch_sub(&evictions->owners, 1) == 1)
        free(evictions);
}

static size_t chunk_rows(const struct window *window)
{
    return window->most_rows < CHUNKS_PER_WINDOW ? 1 : window->most_rows / CHUNKS_PER_WINDOW;
}

/* A chunk with room for a row of this size at least, or NULL with no memory. */
static struct window_chunk *chunk_new(const struct window *window, size_t size)
{
    size_t capacity = USUAL_CHUNK_BYTES;
    if (chunk_rows(window) < USUAL_CHUNK_BYTES / USUAL_ROW_BYTES)
        capacity = chunk_rows(window) * USUAL_ROW_BYTES;
    if (capacity < kept_row_bytes(size))
        capacity = kept_row_bytes(size);
    struct window_chunk *chunk = malloc(sizeof *chunk + capacity);
    if (chunk)
        *chunk = (struct window_chunk){1, NULL, capacity, {chunk_rows(window), capacity}};
    return chunk;
}

static void chunk_release(struct window_chunk *chunk)
{
    if (atomic_fetch_sub(&chunk->owners, 1) == 1)
        free(chunk);
}

/* Takes the room for a row of this size, if there is enough. */
static bool take_room(struct room *left, size_t size)
{
    if (left->rows == 0 || left->bytes < kept_row_bytes(size))
        return false;
    *left = (struct room){left->rows - 1, left->bytes - kept_row_bytes(size)};
    return true;
}

static bool keeps(const struct window *window, const struct row *row)
{
    return window->most_rows > 0 && row->weight > 0 && row->size <= WIDEST_KEPT_ROW;
}

static size_t byte_limit(const struct window *window)
{
    const bool budgeted = window->most_bytes && window->most_bytes < WINDOW_MOST_BYTES;
    return budgeted ? window->most_bytes : WINDOW_MOST_BYTES;
}

static struct history_limit history_limit(const struct window *window)
{
    return (struct history_limit){window->most_rows / HISTORY_ROWS_PART,
                                  byte_limit(window) / HISTORY_BYTES_PART};
}

static void free_spares(struct window *window)
{
    while (window->spare) {
        struct window_chunk *chunk = window->spare;
        window->spare = chunk->next;
        free(chunk);
    }
    window->spare_bytes = 0;
}

void window_free(struct window *window)
{
    free_spares(window);
    for (struct window_chunk *chunk = window->oldest, *next = NULL; chunk; chunk = next) {
        next = chunk == window->newest ? NULL : chunk->next;
        chunk_release(chunk);
    }
    block_free(&window->list);
    block_free(&window->history.records);
    evictions_release(window->evictions);
}

size_t window_memory(const struct window *window)
{
    return window->bytes + window->spare_bytes + window->list.size + window->history.bytes +
           (window->evictions ? window->evictions->slots * sizeof(uint64_t) : 0);
}

size_t window_full_bytes(const struct window *window)
{
    const double row_bytes =
        window->rows ? (double)window->bytes / (double)window->rows : USUAL_ROW_BYTES;
    return (size_t)fmin(row_bytes * (double)window->most_rows, WINDOW_MOST_BYTES);
}

static uint64_t evicted_after(const struct evictions *evictions, size_t slot)
{
    return evictions && slot < evictions->slots
               ? atomic_load_explicit(&evictions->after_row[slot], memory_order_relaxed)
               : 0;
}

bool window_reserve_evictions(struct window *window, size_t slots)
{
    struct evictions *old = window->evictions;
    if (!window->most_rows || (old && slots <= old->slots))
        return true;
    slots += old ? slots / 8 : 0;
    struct evictions *made = calloc(1, sizeof *made + slots * sizeof *made->after_row);
    if (!made)
        return false;
    atomic_init(&made->owners, 1);
    made->slots = slots;
    for (size_t slot = 0; old && slot < old->slots; slot++)
        atomic_init(&made->after_row[slot], evicted_after(old, slot));
    evictions_release(old);
    window->evictions = made;
    return true;
}

void window_evict(struct window *window, uint32_t slot, uint64_t rows_seen)
{
    if (window->evictions)
        atomic_store_explicit(&window->evictions->after_row[slot], rows_seen, memory_order_relaxed);
}

bool window_evicted(const struct window *window, uint32_t slot, uint64_t row)
{
    return row <= evicted_after(window->evictions, slot);
}

/* Packs the rows as window_add will, and makes a spare chunk wherever that will open one. */
static bool make_spares(struct window *window, const struct row_batch *rows)
{
    struct window_chunk **end = &window->spare;
    struct room left = window->newest ? window->newest->left : (struct room){0};
    for (size_t i = 0; i < rows->count; i++) {
        const struct row row = row_at(rows, i);
        if (!keeps(window, &row) || take_room(&left, row.size))
            continue;
        if (!(*end = chunk_new(window, row.size)))
            return false;
        window->spare_bytes += (*end)->capacity;
        left = (*end)->left;
        take_room(&left, row.size);
        end = &(*end)->next;
    }
    return true;
}

bool window_reserve(struct window *window, const struct row_batch *rows)
{
    free_spares(window);
    if (!window->most_rows)
        return true;
    if (window->first > window->rows) {
        struct kept_row **list = window->list.bytes;
        memcpy((void *)list, (void *)(list + window->first), window->rows * sizeof(void *));
        window->first = 0;
    }
    const size_t count = window->rows + rows->count;
    const bool made = make_spares(window, rows) &&
                      block_reserve(&window->list, window->first + count, sizeof(void *));
    const size_t bytes = window->bytes + window->spare_bytes;
    const bool all_stay = count <= window->most_rows && bytes <= byte_limit(window);
    if (made && (all_stay || history_reserve(&window->history, bytes, history_limit(window))))
        return true;
    free_spares(window);
    return false;
}

/* Lists a row with this header, for the caller to fill with values and slots. */
static struct kept_row *append(struct window *window, const struct kept_row *header)
{
    struct window_chunk *chunk = window->newest;
    if (!chunk || !take_room(&chunk->left, header->size)) {
        chunk = window->spare;
        window->spare = chunk->next;
        window->spare_bytes -= chunk->capacity;
        window->bytes += chunk->capacity;
        *(window->newest ? &window->newest->next : &window->oldest) = chunk;
        window->newest = chunk;
        take_room(&chunk->left, header->size);
    }
    const size_t offset = chunk->capacity - chunk->left.bytes - kept_row_bytes(header->size);
    struct kept_row *row = (struct kept_row *)(chunk->words + offset / sizeof(double));
    *row = *header;
    ((struct kept_row **)window->list.bytes)[window->first + window->rows++] = row;
    window->widest = row->size > window->widest ? row->size : window->widest;
    return row;
}

bool window_would_keep(const struct window *window, const struct kept_row *row)
{
    return history_has_room(row, history_limit(window));
}

static void drop_oldest_chunk(struct window *window)
{
    struct window_chunk *chunk = window->oldest;
    const size_t rows = chunk_rows(window) - chunk->left.rows;
    for (size_t i = 0; i < rows; i++)
        history_add(&window->history, window_row(window, i), history_limit(window));
    window->first += rows;
    window->rows -= rows;
    window->bytes -= chunk->capacity;
    window->oldest = chunk->next;
    chunk_release(chunk);
}

void window_add(struct window *window, const struct row *row, uint64_t number, double estimate,
                double mixture)
{
    if (!keeps(window, row))
        return;
    struct kept_row *kept =
        append(window, &(struct kept_row){number, row->label, row->weight, row->offset, row->copies,
                                          estimate, (float)clip(mixture - estimate, FLT_MAX),
                                          (uint32_t)row->size});
    if (row->size > 0)
        memcpy(mempcpy(kept->value, row->value, row->size * sizeof *row->value), row->slot,
               row->size * sizeof *row->slot);
    while (window->oldest != window->newest &&
           (window->rows > window->most_rows || window->bytes > byte_limit(window)))
        drop_oldest_chunk(window);
}

bool window_share(const struct window *window, struct window *copy)
{
    const struct history *history = &window->history;
    *copy = (struct window){.bytes = window->bytes, .history = *history};
    copy->history.records = (struct block){0};
    if (!block_reserve(&copy->list, history->rows[0] + history->rows[1] + window->rows,
                       sizeof(void *)) ||
        !block_reserve(&copy->history.records, history->bytes, 1))
        return false;
    if (history->bytes)
        memcpy(copy->history.records.bytes, history->records.bytes, history->bytes);
    struct kept_row **list = copy->list.bytes;
    for (struct kept_row *row = NULL; (row = history_next(&copy->history, row));)
        list[copy->rows++] = row;
    for (size_t i = 0; i < window->rows; i++)
        list[copy->rows++] = window_row(window, i);
    copy->oldest = window->oldest;
    copy->newest = window->newest;
    for (struct window_chunk *chunk = copy->oldest; chunk;
         chunk = chunk == copy->newest ? NULL : chunk->next)
        atomic_fetch_add(&chunk->owners, 1);
    copy->evictions = window->evictions;
    if (copy->evictions)
        atomic_fetch_add(&copy->evictions->owners, 1);
    return true;
}

struct kept_row *window_load_row(struct window *window, const struct kept_row *header, size_t slots,
                                 struct loss loss, struct archive *archive)
{
    const bool fits =
        window->rows < window->most_rows && window->bytes < 2 * (size_t)WINDOW_MOST_BYTES;
    if (!kept_row_check(header, loss, archive) ||
        !archive_require(archive, fits, "the size of the kept rows"))
        return NULL;
    const struct row_batch one = {.count = 1,
                                  .start = (const uint64_t[]){0, header->size},
                                  .slot = &header->size,
                                  .value = &header->label}; /* only its length is read */
    if (!window_reserve(window, &one)) {
        archive_no_memory(archive);
        return NULL;
    }
    struct kept_row *row = append(window, header);
    kept_row_transfer_entries(row, slots, archive);
    return row;
}

static void transfer_evictions(struct window *window, size_t slots, struct archive *archive)
{
    bool any = false;
    for (size_t slot = 0; window->evictions && slot < slots && !any; slot++)
        any = evicted_after(window->evictions, slot) > 0;
    archive_flag(archive, &any);
    if (any && !window_reserve_evictions(window, archive_loading(archive) ? slots : 0))
        archive_no_memory(archive);
    for (uint32_t slot = 0; any && slot < slots && archive_ok(archive); slot++) {
        uint64_t row = evicted_after(window->evictions, slot);
        archive_u64(archive, &row, 1);
        if (archive_loading(archive))
            window_evict(window, slot, row);
    }
}

void window_transfer(struct window *window, size_t slots, struct loss loss, struct archive *archive)
{
    if (!archive_loads_old(archive, PART_WINDOW_EVICTIONS, NULL))
        transfer_evictions(window, slots, archive);
    size_t count = window->rows;
    archive_size(archive, &count, window->most_rows, "kept rows");
    for (size_t i = 0; i < count && archive_ok(archive); i++) {
        if (archive_loads_old(archive, PART_WINDOW_ENTRY, window))
            continue;
        if (archive_loading(archive)) {
            struct kept_row header = {0};
            kept_row_transfer_header(&header, archive);
            window_load_row(window, &header, slots, loss, archive);
        } else {
            kept_row_transfer_header(window_row(window, i), archive);
            kept_row_transfer_entries(window_row(window, i), slots, archive);
        }
    }
}
