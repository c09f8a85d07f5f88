#include "base/names.h"

/* Sizes are multiples of a word, with at most 4 significant bits. */
enum {
    WORD = sizeof(uint64_t),
    SIZES_PER_DOUBLING = 8,
    SIZES = 32 * SIZES_PER_DOUBLING,
};

static unsigned step_bits(size_t words)
{
    unsigned bits = 0;
    while (words >> bits >= (size_t)2 * SIZES_PER_DOUBLING)
        bits++;
    return bits;
}

size_t names_record_bytes(size_t length)
{
    const size_t words = (sizeof(uint32_t) + length + WORD - 1) / WORD;
    const size_t step = (size_t)1 << step_bits(words);
    return ((words + step - 1) & ~(step - 1)) * WORD;
}

size_t names_most_bytes(size_t count, size_t text)
{
    const size_t bytes = text + count * (sizeof(uint32_t) + WORD);
    return bytes + bytes / SIZES_PER_DOUBLING;
}

static uint64_t *free_list(const struct names *names, size_t record_bytes)
{
    const size_t words = record_bytes / WORD;
    const size_t bits = step_bits(words);
    return (uint64_t *)names->free.bytes + bits * SIZES_PER_DOUBLING + (words >> bits);
}

bool names_add(struct names *names, saew_name name, uint64_t *offset)
{
    if (name.length >= UINT32_MAX)
        return false;
    const size_t bytes = names_record_bytes(name.length);
    uint64_t *first = names->free.bytes ? free_list(names, bytes) : NULL;
    if (first && *first) {
        *offset = *first - 1;
        memcpy(first, (char *)names->records.bytes + *offset, WORD);
    } else if (block_reserve(&names->records, names->end + bytes, 1)) {
        *offset = names->end;
        names->end += bytes;
    } else {
        return false;
    }
    char *record = (char *)names->records.bytes + *offset;
    memcpy(record, &(uint32_t){(uint32_t)name.length}, sizeof(uint32_t));
    if (name.length)
        memcpy(record + sizeof(uint32_t), name.text, name.length);
    names->text += name.length;
    names->held += bytes;
    return true;
}

bool names_allow_removal(struct names *names)
{
    return block_reserve(&names->free, SIZES, WORD);
}

void names_remove(struct names *names, uint64_t offset)
{
    const size_t length = names_at(names, offset).length;
    const size_t bytes = names_record_bytes(length);
    names->text -= length;
    names->held -= bytes;
    if (offset + bytes == names->end) {
        names->end = offset;
        return;
    }
    memcpy((char *)names->records.bytes + offset, free_list(names, bytes), WORD);
    *free_list(names, bytes) = offset + 1;
}

void names_free(struct names *names)
{
    block_free(&names->records);
    block_free(&names->free);
    *names = (struct names){0};
}
