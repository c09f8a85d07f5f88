/* A heap of names, each known by its offset. The space of one that is removed goes to the next of
 * about its length, so nothing ever has to be moved. */
#ifndef SAEW_BASE_NAMES_H
#define SAEW_BASE_NAMES_H

#include <string.h>

#include "base/block.h"
#include "saew.h"

/* All zeros is an empty one. A record is a uint32_t length, the bytes and padding. */
struct names {
    struct block records;
    size_t end;
    size_t text, held; /* bytes in the present names, and in their records */
    struct block free; /* uint64_t a size of record: 1 + the offset of the first free one */
};

size_t names_record_bytes(size_t length);

/* At least as many as the records of `count` names take, with `text` bytes in all. */
size_t names_most_bytes(size_t count, size_t text);

/* Returns false with no memory. */
bool names_add(struct names *names, saew_name name, uint64_t *offset);

/* Any but the last added can be removed only after this has succeeded. */
bool names_allow_removal(struct names *names);
void names_remove(struct names *names, uint64_t offset);

void names_free(struct names *names);

static inline saew_name names_at(const struct names *names, uint64_t offset)
{
    const char *record = (const char *)names->records.bytes + offset;
    uint32_t length = 0;
    memcpy(&length, record, sizeof length);
    return (saew_name){record + sizeof length, length};
}

/* For a name that is expected to have this length. */
static inline __attribute__((always_inline)) void names_prefetch(const struct names *names,
                                                                 uint64_t offset, size_t length)
{
    const char *record = (const char *)names->records.bytes + offset;
    __builtin_prefetch(record);
    __builtin_prefetch(offset + length < names->end ? record + length + sizeof(uint32_t) - 1
                                                    : record);
}

#endif
