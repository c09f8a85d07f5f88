#include "packed_record.h"

struct extras {
    double weight, offset, count;
};

static bool are_ones(const double *value, size_t size)
{
    for (size_t k = 0; k < size; k++)
        if (value[k] != 1)
            return false;
    return true;
}

static bool are_wide(const uint64_t *index, size_t size)
{
    uint64_t bits = 0;
    for (size_t k = 0; k < size; k++)
        bits |= index[k];
    return bits > UINT32_MAX;
}

static size_t text_bytes(const saew_name *name, size_t size)
{
    return size ? (size_t)(name[size - 1].text - name[0].text) + name[size - 1].length : 0;
}

static void write_keys(const struct packed_record *record, const saew_vector *entries, size_t first,
                       void *keys)
{
    const size_t size = record->size;
    if (entries->name && size) {
        const saew_name *name = entries->name + first;
        for (size_t k = 0; k < size; k++)
            ((uint16_t *)keys)[k] = (uint16_t)name[k].length;
        memcpy((uint16_t *)keys + size, name->text, text_bytes(name, size));
    } else if (record->has_wide_indices) {
        memcpy(keys, entries->index + first, size * sizeof(uint64_t));
    } else {
        for (size_t k = 0; k < size; k++)
            ((uint32_t *)keys)[k] = (uint32_t)entries->index[first + k];
    }
}

const struct packed_record *packed_record_write(struct block *pile, size_t offset,
                                                const saew_examples *examples,
                                                const saew_extras *extras, size_t row)
{
    const saew_vector *entries = &examples->x.entries;
    const size_t first = examples->x.indptr[row], size = examples->x.indptr[row + 1] - first;
    const struct extras own = {examples->weight ? examples->weight[row] : 1,
                               extras->offset ? extras->offset[row] : 0,
                               extras->count ? extras->count[row] : 1};
    struct packed_record header = {
        .label = examples->y[row],
        .size = (uint32_t)size,
        .has_extras = own.weight != 1 || own.offset != 0 || own.count != 1,
        .has_values = !are_ones(entries->value + first, size),
        .has_wide_indices = entries->index && are_wide(entries->index + first, size),
    };
    const size_t key_bytes =
        entries->name ? size * sizeof(uint16_t) + text_bytes(entries->name + first, size)
                      : size * (header.has_wide_indices ? sizeof(uint64_t) : sizeof(uint32_t));
    const size_t bytes = sizeof header + header.has_extras * sizeof own +
                         header.has_values * size * sizeof(double) + key_bytes;
    header.words = (uint32_t)((bytes - 1) / sizeof(double) + 1);
    if (!block_reserve(pile, offset + packed_record_bytes(&header), 1))
        return NULL;
    double *words = (double *)pile->bytes + offset / sizeof(double);
    memset(words + header.words - 1, 0, sizeof *words);
    void *next = mempcpy(words, &header, sizeof header);
    if (header.has_extras)
        next = mempcpy(next, &own, sizeof own);
    if (header.has_values)
        next = mempcpy(next, entries->value + first, size * sizeof(double));
    write_keys(&header, entries, first, next);
    return (const struct packed_record *)words;
}

static void read_keys(const struct packed_record *record, const void *keys,
                      struct row_builder *rows)
{
    const size_t size = record->size, first = rows->entries;
    if (rows->named) {
        const uint16_t *length = keys;
        size_t bytes = 0;
        for (size_t k = 0; k < size; k++)
            bytes += ((saew_name *)rows->name.bytes)[first + k].length = length[k];
        memcpy((char *)rows->text.bytes + rows->text_size, length + size, bytes);
        rows->text_size += bytes;
    } else if (record->has_wide_indices) {
        memcpy((uint64_t *)rows->index.bytes + first, keys, size * sizeof(uint64_t));
    } else {
        for (size_t k = 0; k < size; k++)
            ((uint64_t *)rows->index.bytes)[first + k] = ((const uint32_t *)keys)[k];
    }
}

bool packed_record_read(const struct packed_record *record, struct row_builder *rows)
{
    const size_t size = record->size;
    if (!row_builder_reserve(rows, rows->rows + 1, rows->entries + size) ||
        !block_reserve(&rows->text, rows->text_size + packed_record_bytes(record), 1))
        return false;
    const double *next = record->rest;
    struct extras own = {1, 0, 1};
    if (record->has_extras) {
        memcpy(&own, next, sizeof own);
        next += sizeof own / sizeof *next;
    }
    double *value = (double *)rows->value.bytes + rows->entries;
    for (size_t k = 0; k < size; k++)
        value[k] = record->has_values ? *next++ : 1;
    read_keys(record, next, rows);
    rows->entries += size;
    return row_builder_end_row_with(rows, record->label, own.weight, own.offset, own.count);
}
