#include "ensemble/window.h"

#include <float.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/bounds.h"

enum {
    /* A full window is short of its rows by one chunk at most: this fraction of it. */
    CHUNKS_PER_WINDOW = 64,
    /* Chunks are sized for rows of about a dozen values, up to a size that malloc reuses without
     * going to the kernel. A longer row gets a chunk of its own. */
    USUAL_RECORD_BYTES = 192,
    USUAL_CHUNK_BYTES = 120 << 10,
    /* A window could hold too few rows this long to learn from, so they are not kept. */
    WIDEST_ROW = 1 << 20,
};

struct window_chunk {
    atomic_size_t owners;
    size_t capacity;
    struct window_chunk *next_spare;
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

/* A row in a chunk. Its slots follow its values, and then come its extras if it has any. */
struct record {
    double label, weight, margin;
    float to_mixture; /* from the estimate's margin */
    uint32_t size : 24;
    uint32_t extras : 8; /* 0 or EXTRAS */
    double value[];
};

enum extra {
    EXTRA_OFFSET,
    EXTRA_COPIES,
    EXTRAS
};

static void fill_header(const struct window *window, struct record *record, const struct row *row,
                        struct past_margins margins)
{
    const bool has_extras = window->shifted || row->offset != 0 || row->copies != 1;
    const float to_mixture = (float)clip(margins.mixture - margins.estimate, FLT_MAX);
    *record = (struct record){row->label, row->weight,         margins.estimate,
                              to_mixture, (uint32_t)row->size, has_extras ? EXTRAS : 0};
}

static size_t entry_words(const struct record *record)
{
    return (size_t)record->size + (record->size + 1) / 2;
}

static size_t record_bytes(const struct record *record)
{
    return sizeof *record + (entry_words(record) + record->extras) * sizeof(double);
}

static double *record_extras(struct record *record)
{
    return record->value + entry_words(record);
}

static struct record *record_at(const struct window_piece *piece, size_t offset)
{
    return (struct record *)(piece->chunk->words + offset / sizeof(double));
}

static uint32_t *record_slots(struct record *record)
{
    return (uint32_t *)(record->value + record->size);
}

static size_t chunk_rows(const struct window *window)
{
    return window->most_rows < CHUNKS_PER_WINDOW ? 1 : window->most_rows / CHUNKS_PER_WINDOW;
}

/* A chunk that starts with this record, or NULL with no memory. */
static struct window_chunk *chunk_new(const struct window *window, const struct record *first)
{
    size_t capacity = USUAL_CHUNK_BYTES;
    if (chunk_rows(window) < USUAL_CHUNK_BYTES / USUAL_RECORD_BYTES)
        capacity = chunk_rows(window) * USUAL_RECORD_BYTES;
    if (capacity < record_bytes(first))
        capacity = record_bytes(first);
    struct window_chunk *chunk = malloc(sizeof *chunk + capacity);
    if (!chunk)
        return NULL;
    atomic_init(&chunk->owners, 1);
    chunk->capacity = capacity;
    chunk->next_spare = NULL;
    return chunk;
}

static void chunk_release(struct window_chunk *chunk)
{
    if (atomic_fetch_sub(&chunk->owners, 1) == 1)
        free(chunk);
}

static struct window_piece *piece_at(const struct window *window, size_t i)
{
    return (struct window_piece *)window->pieces.bytes + i;
}

static bool keeps(const struct window *window, const struct row *row)
{
    return window->most_rows > 0 && row->weight > 0 && row->size <= WIDEST_ROW;
}

static bool has_room(const struct window *window, const struct window_piece *piece,
                     const struct record *record)
{
    return piece->chunk && piece->rows < chunk_rows(window) &&
           piece->bytes + record_bytes(record) <= piece->chunk->capacity;
}

static struct window_piece last_piece(const struct window *window)
{
    return window->piece_count ? *piece_at(window, window->piece_count - 1)
                               : (struct window_piece){0};
}

static void free_spares(struct window *window)
{
    while (window->spare) {
        struct window_chunk *chunk = window->spare;
        window->spare = chunk->next_spare;
        free(chunk);
    }
    window->spare_bytes = 0;
}

void window_free(struct window *window)
{
    free_spares(window);
    for (size_t i = 0; i < window->piece_count; i++)
        chunk_release(piece_at(window, i)->chunk);
    block_free(&window->pieces);
    evictions_release(window->evictions);
}

size_t window_memory(const struct window *window)
{
    return window->bytes + window->spare_bytes + window->pieces.size +
           (window->evictions ? window->evictions->slots * sizeof(uint64_t) : 0);
}

size_t window_full_bytes(const struct window *window)
{
    const double row_bytes =
        window->rows ? (double)window->bytes / (double)window->rows : USUAL_RECORD_BYTES;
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
    struct window_piece open = last_piece(window);
    size_t pieces = window->piece_count;
    for (size_t i = 0; i < rows->count; i++) {
        const struct row row = row_at(rows, i);
        if (!keeps(window, &row))
            continue;
        struct record header;
        fill_header(window, &header, &row, (struct past_margins){0});
        if (!has_room(window, &open, &header)) {
            open = (struct window_piece){.chunk = chunk_new(window, &header)};
            if (!open.chunk)
                return false;
            *end = open.chunk;
            end = &open.chunk->next_spare;
            window->spare_bytes += open.chunk->capacity;
            pieces++;
        }
        open.rows++;
        open.bytes += record_bytes(&header);
    }
    return block_reserve(&window->pieces, pieces, sizeof open);
}

bool window_reserve(struct window *window, const struct row_batch *rows)
{
    free_spares(window);
    if (make_spares(window, rows))
        return true;
    free_spares(window);
    return false;
}

static void open_piece(struct window *window, struct window_chunk *chunk, double multiplier,
                       uint64_t first_row)
{
    *piece_at(window, window->piece_count++) =
        (struct window_piece){.chunk = chunk, .first_row = first_row, .multiplier = multiplier};
    window->bytes += chunk->capacity;
}

/* Makes a record at the end of the last piece, for the caller to fill with values and slots. */
static struct record *append_record(struct window *window, const struct record *header)
{
    struct window_piece *piece = piece_at(window, window->piece_count - 1);
    struct record *record = record_at(piece, piece->bytes);
    *record = *header;
    piece->rows++;
    piece->bytes += record_bytes(header);
    piece->positives += header->label > 0;
    window->rows++;
    return record;
}

static void drop_piece(struct window *window, size_t i)
{
    struct window_piece *piece = piece_at(window, i);
    const struct window_piece dropped = *piece;
    window->piece_count--;
    memmove(piece, piece + 1, (window->piece_count - i) * sizeof *piece);
    window->rows -= dropped.rows;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that memmove replaced the last one */
    window->bytes -= dropped.chunk->capacity;
    chunk_release(dropped.chunk);
}

static double rows_stood_for(const struct window_piece *piece)
{
    return piece->multiplier * (double)piece->rows;
}

/* The cost of dropping piece[1] and giving its weight to piece[0]: the rows that the two stand for,
 * over all the rows of their class if there are two classes. Each class thus ends with about half
 * of the window, however rare it is. */
static double thinning_cost(const struct window_piece *piece, const struct row_stats *stats,
                            struct loss loss)
{
    const double rows = rows_stood_for(&piece[0]) + rows_stood_for(&piece[1]);
    if (!loss_entry(loss)->two_classes)
        return rows;
    const size_t positives = piece[0].positives + piece[1].positives;
    if (positives == 0)
        return rows / (double)(stats->rows - stats->positives);
    return positives == piece[0].rows + piece[1].rows ? rows / (double)stats->positives : INFINITY;
}

/* Returns the piece to drop, having passed its weight to the one before. The last is still open. */
static size_t thin(struct window *window, const struct row_stats *stats, struct loss loss)
{
    size_t dropped = 0;
    double least = INFINITY;
    for (size_t i = 1; i + 1 < window->piece_count; i++) {
        const double cost = thinning_cost(piece_at(window, i - 1), stats, loss);
        if (cost < least) {
            least = cost;
            dropped = i;
        }
    }
    if (dropped > 0) {
        struct window_piece *previous = piece_at(window, dropped - 1);
        previous->multiplier += rows_stood_for(previous + 1) / (double)previous->rows;
    }
    return dropped;
}

void window_add(struct window *window, const struct row *row, struct past_margins margins,
                const struct row_stats *stats, struct loss loss)
{
    if (!keeps(window, row))
        return;
    const struct window_piece last = last_piece(window);
    struct record header;
    fill_header(window, &header, row, margins);
    if (!has_room(window, &last, &header)) {
        struct window_chunk *chunk = window->spare;
        window->spare = chunk->next_spare;
        window->spare_bytes -= chunk->capacity;
        open_piece(window, chunk, 1, stats->rows);
    }
    struct record *record = append_record(window, &header);
    if (record->extras) {
        record_extras(record)[EXTRA_OFFSET] = row->offset;
        record_extras(record)[EXTRA_COPIES] = row->copies;
    }
    if (row->size > 0) {
        memcpy(record->value, row->value, row->size * sizeof *row->value);
        memcpy(record_slots(record), row->slot, row->size * sizeof *row->slot);
    }
    while (window->rows > window->most_rows || window->bytes > WINDOW_MOST_BYTES ||
           (window->most_bytes && window->bytes > window->most_bytes && window->piece_count > 1))
        drop_piece(window, labels_may_be_sorted(stats, loss) ? thin(window, stats, loss) : 0);
}

bool window_share(const struct window *window, struct window *copy)
{
    *copy = (struct window){.most_rows = window->most_rows};
    if (!block_reserve(&copy->pieces, window->piece_count, sizeof(struct window_piece)))
        return false;
    for (size_t i = 0; i < window->piece_count; i++) {
        *piece_at(copy, i) = *piece_at(window, i);
        atomic_fetch_add(&piece_at(copy, i)->chunk->owners, 1);
    }
    copy->piece_count = window->piece_count;
    copy->evictions = window->evictions;
    if (copy->evictions)
        atomic_fetch_add(&copy->evictions->owners, 1);
    copy->rows = window->rows;
    copy->bytes = window->bytes;
    return true;
}

bool window_read(struct window_reader *reader, struct row *row, struct past_margins *margins)
{
    if (reader->piece == reader->window->piece_count)
        return false;
    const struct window_piece *piece = piece_at(reader->window, reader->piece);
    struct record *record = record_at(piece, reader->offset);
    *row = (struct row){.size = record->size,
                        .slot = record_slots(record),
                        .value = record->value,
                        .label = record->label,
                        .weight = record->weight * piece->multiplier,
                        .offset = record->extras ? record_extras(record)[EXTRA_OFFSET] : 0,
                        .copies = record->extras ? record_extras(record)[EXTRA_COPIES] : 1};
    *margins = (struct past_margins){record->margin, record->margin + record->to_mixture};
    reader->row = reader->offset ? reader->row + 1 : piece->first_row;
    reader->offset += record_bytes(record);
    if (reader->offset == piece->bytes)
        *reader = (struct window_reader){reader->window, reader->piece + 1, 0, reader->row};
    return true;
}

static void transfer_header(struct record *record, struct loss loss, struct archive *archive)
{
    archive_finite(archive, &record->label, 1);
    archive_finite(archive, &record->weight, 1);
    archive_finite(archive, &record->margin, 1);
    uint32_t size = record->size, extras = record->extras;
    archive_u32(archive, &size, 1);
    archive_u32(archive, &extras, 1);
    if (archive_format(archive) > 1)
        archive_f32(archive, &record->to_mixture, 1);
    archive_require(archive,
                    loss_accepts(loss, record->label) && record->weight > 0 &&
                        isfinite(record->to_mixture) && size <= WIDEST_ROW &&
                        (extras == 0 || extras == EXTRAS),
                    "a kept row");
    if (archive_loading(archive)) {
        record->size = size;
        record->extras = extras;
    }
}

static void transfer_entries(struct record *record, size_t slots, struct archive *archive)
{
    archive_finite(archive, record->value, record->size);
    uint32_t *slot = record_slots(record);
    archive_u32(archive, slot, record->size);
    bool known = true;
    for (size_t i = 0; i < record->size; i++)
        known = known && slot[i] < slots;
    archive_require(archive, known, "a feature of a kept row");
    archive_finite(archive, record_extras(record), record->extras);
    archive_require(archive, !record->extras || is_row_count(record_extras(record)[EXTRA_COPIES]),
                    "the count of a kept row");
}

static void save_piece(struct window_piece *piece, size_t slots, struct loss loss,
                       struct archive *archive)
{
    archive_f64(archive, &piece->multiplier, 1);
    if (archive_format(archive) > 1)
        archive_u64(archive, &piece->first_row, 1);
    archive_size(archive, &piece->rows, SIZE_MAX, "kept rows");
    for (size_t offset = 0; offset < piece->bytes;) {
        struct record *record = record_at(piece, offset);
        transfer_header(record, loss, archive);
        transfer_entries(record, slots, archive);
        offset += record_bytes(record);
    }
}

static void load_piece(struct window *window, size_t slots, struct loss loss,
                       struct archive *archive)
{
    double multiplier = 0;
    archive_finite(archive, &multiplier, 1);
    uint64_t first_row = 1;
    if (archive_format(archive) > 1)
        archive_u64(archive, &first_row, 1);
    size_t rows = 0;
    archive_size(archive, &rows, window->most_rows - window->rows, "kept rows");
    archive_require(archive, rows > 0 && multiplier >= 1, "a chunk of kept rows");
    for (size_t i = 0; i < rows; i++) {
        struct record header = {0};
        transfer_header(&header, loss, archive);
        if (i == 0 && archive_ok(archive)) {
            struct window_chunk *chunk = chunk_new(window, &header);
            if (!chunk || !block_reserve(&window->pieces, window->piece_count + 1,
                                         sizeof(struct window_piece))) {
                free(chunk);
                archive_no_memory(archive);
                return;
            }
            open_piece(window, chunk, multiplier, first_row);
        }
        const struct window_piece last = last_piece(window);
        const bool fits = archive_ok(archive) && has_room(window, &last, &header) &&
                          window->bytes <= WINDOW_MOST_BYTES;
        if (!archive_require(archive, fits, "the size of the kept rows"))
            return;
        transfer_entries(append_record(window, &header), slots, archive);
    }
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
    if (archive_format(archive) > 1)
        transfer_evictions(window, slots, archive);
    size_t pieces = window->piece_count;
    archive_size(archive, &pieces, window->most_rows, "chunks of kept rows");
    for (size_t i = 0; i < pieces && archive_ok(archive); i++) {
        if (archive_loading(archive))
            load_piece(window, slots, loss, archive);
        else
            save_piece(piece_at(window, i), slots, loss, archive);
    }
}
