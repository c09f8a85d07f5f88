#include "ensemble/history.h"

#include "base/bounds.h"

enum {
    /* It holds these parts of the window's most rows and bytes. The second is small enough to go in
     * the overhead that a memory budget allows for. */
    ROWS_PART = 4,
    BYTES_PART = 16,
    MOST_HALVINGS = 60,
};

/* Its slots follow its values. */
struct record {
    struct history_note note;
    double label, weight, offset, copies;
    size_t size;
    double value[];
};

static size_t record_bytes(size_t size)
{
    return sizeof(struct record) + (size + (size + 1) / 2) * sizeof(double);
}

static struct record *record_at(const struct history *history, size_t place)
{
    return (struct record *)((double *)history->records.bytes + place / sizeof(double));
}

static uint32_t *record_slots(struct record *record)
{
    return (uint32_t *)(record->value + record->size);
}

static size_t most_bytes(const struct window *window)
{
    const bool budgeted = window->most_bytes && window->most_bytes < WINDOW_MOST_BYTES;
    return window->most_rows < ROWS_PART
               ? 0
               : (budgeted ? window->most_bytes : WINDOW_MOST_BYTES) / BYTES_PART;
}

/* Multiples of the golden ratio spread evenly over every stretch of rows and every period. */
static bool is_sampled(const struct history *history, uint64_t number)
{
    return number * 0x9E3779B97F4A7C15U <= (UINT64_MAX / ROWS_PART) >> history->halvings;
}

/* A row that would take much of the room is left out, or it would thin all the others. */
static bool takes(const struct history *history, uint64_t number, size_t size, size_t room)
{
    return is_sampled(history, number) && record_bytes(size) <= room / BYTES_PART;
}

void history_free(struct history *history)
{
    block_free(&history->records);
}

bool history_reserve(struct history *history, const struct window *window,
                     const struct row_batch *rows, uint64_t rows_seen)
{
    /* The budget may move before the rows are added, so this takes the limit with none. */
    const size_t room = most_bytes(&(struct window){.most_rows = window->most_rows});
    size_t bytes = history->bytes;
    for (size_t i = 0; i < rows->count; i++) {
        const size_t size = rows->start[i + 1] - rows->start[i];
        if (row_weight(rows, i) > 0 && takes(history, ++rows_seen, size, room))
            bytes += record_bytes(size);
    }
    const size_t most = room + room / BYTES_PART;
    return bytes == history->bytes ||
           block_reserve(&history->records, bytes < most ? bytes : most, 1);
}

static void halve(struct history *history)
{
    const size_t end = history->bytes;
    history->halvings++;
    history->rows = history->bytes = 0;
    for (size_t place = 0, bytes = 0; place < end; place += bytes) {
        const struct record *record = record_at(history, place);
        bytes = record_bytes(record->size);
        if (!is_sampled(history, record->note.number))
            continue;
        memmove(record_at(history, history->bytes), record, bytes);
        history->rows++;
        history->bytes += bytes;
    }
}

static struct record *append(struct history *history, const struct row *row,
                             struct history_note note)
{
    struct record *record = record_at(history, history->bytes);
    *record = (struct record){note, row->label, row->weight, row->offset, row->copies, row->size};
    if (row->size > 0) {
        memcpy(record->value, row->value, row->size * sizeof *row->value);
        memcpy(record_slots(record), row->slot, row->size * sizeof *row->slot);
    }
    history->rows++;
    history->bytes += record_bytes(row->size);
    return record;
}

void history_add(struct history *history, const struct window *window, const struct row *row,
                 struct history_note note)
{
    if (history->halvings == MOST_HALVINGS ||
        !takes(history, note.number, row->size, most_bytes(window)))
        return;
    append(history, row, note);
    while (history->halvings < MOST_HALVINGS &&
           (history->rows > window->most_rows / ROWS_PART || history->bytes > most_bytes(window)))
        halve(history);
}

struct history_note *history_read(const struct history *history, size_t *place, struct row *row)
{
    if (*place == history->bytes)
        return NULL;
    struct record *record = record_at(history, *place);
    *row = (struct row){.size = record->size,
                        .slot = record_slots(record),
                        .value = record->value,
                        .label = record->label,
                        .weight = record->weight,
                        .offset = record->offset,
                        .copies = record->copies};
    *place += record_bytes(record->size);
    return &record->note;
}

bool history_copy_old(struct history *copy, const struct history *history,
                      const struct window *window)
{
    *copy = (struct history){0};
    const struct history_note *note = NULL;
    struct row row;
    for (size_t place = 0;
         (note = history_read(history, &place, &row)) && note->number < window_first_row(window);) {
        if (!block_reserve(&copy->records, history->bytes, 1))
            return false;
        struct record *record = append(copy, &row, *note);
        for (size_t i = 0; i < row.size; i++)
            if (window_evicted(window, row.slot[i], note->number))
                record->value[i] = 0;
    }
    return true;
}

bool history_widen(struct history *history, struct widener *widener)
{
    struct history wide = {0};
    const struct history_note *note = NULL;
    struct row row;
    bool made = true;
    for (size_t place = 0; made && (note = history_read(history, &place, &row));) {
        made = widener->widen(widener, &row) &&
               block_reserve(&wide.records, wide.bytes + record_bytes(row.size), 1);
        if (made)
            append(&wide, &row, *note);
    }
    history_free(history);
    *history = wide;
    return made;
}

static void transfer_record(struct history *history, size_t *place, size_t slots, struct loss loss,
                            struct archive *archive)
{
    size_t size = archive_loading(archive) ? 0 : record_at(history, *place)->size;
    archive_size(archive, &size, slots, "the size of a sampled row");
    if (archive_ok(archive) && !block_reserve(&history->records, *place + record_bytes(size), 1))
        archive_no_memory(archive);
    if (!archive_ok(archive))
        return;
    struct record *record = record_at(history, *place);
    if (archive_loading(archive))
        record->size = size;
    archive_u64(archive, &record->note.number, 1);
    double *const field[] = {&record->note.estimate, &record->label, &record->weight,
                             &record->offset, &record->copies};
    for (size_t i = 0; i < sizeof field / sizeof *field; i++)
        archive_finite(archive, field[i], 1);
    archive_finite(archive, record->value, size);
    archive_u32(archive, record_slots(record), size);
    bool valid =
        loss_accepts(loss, record->label) && record->weight > 0 && is_row_count(record->copies);
    for (size_t i = 0; i < size; i++)
        valid = valid && record_slots(record)[i] < slots;
    *place += record_bytes(size);
    archive_require(archive, valid && *place <= WINDOW_MOST_BYTES / BYTES_PART, "a sampled row");
}

/* Format 1 has none. */
void history_transfer(struct history *history, size_t slots, struct loss loss,
                      struct archive *archive)
{
    if (archive_format(archive) == 1)
        return;
    archive_size(archive, &history->halvings, MOST_HALVINGS, "the rate of sampling");
    archive_size(archive, &history->rows, WINDOW_MOST_BYTES, "sampled rows");
    size_t place = 0;
    for (size_t i = 0; i < history->rows && archive_ok(archive); i++)
        transfer_record(history, &place, slots, loss, archive);
    if (archive_loading(archive))
        history->bytes = place;
}
