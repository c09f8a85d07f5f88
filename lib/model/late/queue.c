#include "queue.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    ALIGNMENT = _Alignof(struct record),
    OFFSET_BITS = 14, /* of a place; the others number its page, from 1 */
    PAGE_BYTES = ALIGNMENT << OFFSET_BITS,
    MOST_PAGES = (1 << (32 - OFFSET_BITS)) - 1,
    INDEX_BYTES = 16, /* an entry of the buckets, at most */
    LARGEST_RECORD = 1 << 30,
};

/* A record larger than PAGE_BYTES has a page to itself. */
struct page {
    char *bytes;
    uint32_t used, capacity;
    uint32_t next; /* in the queue, or among the free pages */
};

static struct page *page_at(const struct queue *queue, uint32_t number)
{
    return (struct page *)queue->pages.bytes + (number - 1);
}

static queue_place place_in(uint32_t page, size_t offset)
{
    return page << OFFSET_BITS | (uint32_t)(offset / ALIGNMENT);
}

static size_t offset_of(queue_place place)
{
    return (size_t)(place & ((1U << OFFSET_BITS) - 1)) * ALIGNMENT;
}

static size_t padded(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* The queue's address seeds the hash, so that a sender cannot pick ids that pile up. */
static uint32_t tag_of(const struct queue *queue, saew_name id)
{
    return (uint32_t)XXH3_64bits_withSeed(id.text, id.length, (uintptr_t)queue);
}

size_t queue_cost(size_t size)
{
    return padded(size) + INDEX_BYTES;
}

struct record *queue_at(const struct queue *queue, queue_place place)
{
    return place ? (struct record *)(page_at(queue, place >> OFFSET_BITS)->bytes + offset_of(place))
                 : NULL;
}

static queue_place place_from(const struct queue *queue, uint32_t number, size_t offset)
{
    const struct page *page = page_at(queue, number);
    return offset < page->used ? place_in(number, offset) : place_in(page->next, 0);
}

queue_place queue_next(const struct queue *queue, queue_place place)
{
    return place_from(queue, place >> OFFSET_BITS,
                      offset_of(place) + padded(queue_at(queue, place)->size));
}

queue_place queue_find(const struct queue *queue, saew_name id)
{
    const uint32_t tag = tag_of(queue, id);
    size_t cursor = 0;
    for (queue_place place; (place = buckets_next(&queue->index, tag, &cursor));) {
        const saew_name own = record_id(queue_at(queue, place));
        if (own.length == id.length && memcmp(own.text, id.text, id.length) == 0)
            return place;
    }
    return 0;
}

/* The page before it gives back the room that it has left. */
static bool add_page(struct queue *queue, size_t capacity)
{
    if (!queue->free_page &&
        (queue->page_count == MOST_PAGES ||
         !block_reserve(&queue->pages, queue->page_count + 1, sizeof(struct page))))
        return false;
    char *bytes = malloc(capacity);
    if (!bytes)
        return false;
    const uint32_t number = queue->free_page ? queue->free_page : ++queue->page_count;
    queue->free_page = page_at(queue, number)->next;
    *page_at(queue, number) = (struct page){.bytes = bytes, .capacity = (uint32_t)capacity};
    if (queue->last_page) {
        struct page *last = page_at(queue, queue->last_page);
        char *fitted = realloc(last->bytes, last->used);
        *last = (struct page){fitted ? fitted : last->bytes, last->used, last->used, number};
    }
    queue->last_page = number;
    return true;
}

/* Returns the number of the page that followed it. */
static uint32_t free_page(struct queue *queue, uint32_t number)
{
    struct page *page = page_at(queue, number);
    const uint32_t next = page->next;
    free(page->bytes);
    *page = (struct page){.next = queue->free_page};
    queue->free_page = number;
    return next;
}

struct queue_end queue_end(const struct queue *queue)
{
    const uint32_t last = queue->last_page;
    return (struct queue_end){queue->count, last, last ? page_at(queue, last)->used : 0};
}

/* Frees the room after `end`, where no record is counted any more. */
static void cut_pages(struct queue *queue, struct queue_end end)
{
    uint32_t number = end.page ? page_at(queue, end.page)->next : queue->first >> OFFSET_BITS;
    while (number)
        number = free_page(queue, number);
    queue->last_page = end.page;
    if (end.page) {
        page_at(queue, end.page)->used = end.used;
        page_at(queue, end.page)->next = 0;
    } else {
        queue->first = 0;
    }
}

struct record *queue_push(struct queue *queue, saew_name id, size_t body)
{
    const size_t size = sizeof(struct record) + body + id.length, room = padded(size);
    const struct queue_end end = queue_end(queue);
    const bool fits = end.page && end.used + room <= page_at(queue, end.page)->capacity;
    if (size > LARGEST_RECORD || (!fits && !add_page(queue, room > PAGE_BYTES ? room : PAGE_BYTES)))
        return NULL;
    struct page *page = page_at(queue, queue->last_page);
    const queue_place place = place_in(queue->last_page, page->used);
    queue->first = queue->first ? queue->first : place;
    if (id.length && !buckets_insert(&queue->index, tag_of(queue, id), place)) {
        cut_pages(queue, end);
        return NULL;
    }
    struct record *record = memset(page->bytes + page->used, 0, room);
    *record = (struct record){.size = (uint32_t)size, .id_length = (uint16_t)id.length};
    if (id.length)
        memcpy((char *)record + size - id.length, id.text, id.length);
    page->used += (uint32_t)room;
    queue->count++;
    queue->bytes += queue_cost(size);
    return record;
}

/* Returns the place of the record after it. */
static queue_place forget(struct queue *queue, queue_place place)
{
    const struct record *record = queue_at(queue, place);
    if (record->id_length)
        buckets_remove(&queue->index, tag_of(queue, record_id(record)), place);
    queue->count--;
    queue->bytes -= queue_cost(record->size);
    return queue_next(queue, place);
}

void queue_pop(struct queue *queue)
{
    const uint32_t page = queue->first >> OFFSET_BITS;
    queue->first = forget(queue, queue->first);
    if (queue->first >> OFFSET_BITS != page)
        free_page(queue, page);
    if (!queue->count)
        queue_free(queue);
}

void queue_truncate(struct queue *queue, struct queue_end end)
{
    queue_place place = end.page ? place_from(queue, end.page, end.used) : queue->first;
    while (queue->count > end.count)
        place = forget(queue, place);
    cut_pages(queue, end);
}

void queue_free(struct queue *queue)
{
    for (uint32_t number = 1; number <= queue->page_count; number++)
        free(page_at(queue, number)->bytes);
    block_free(&queue->pages);
    buckets_free(&queue->index);
    *queue = (struct queue){0};
}

/* Takes memory only as the bytes arrive, whatever size the record claims. */
static const struct record *read_record(struct block *scratch, struct archive *archive)
{
    struct record head;
    archive_bytes(archive, &head, sizeof head);
    const bool fits = head.size >= sizeof head + head.id_length && head.size <= LARGEST_RECORD;
    if (!archive_require(archive, fits && isfinite(head.since), "a waiting row is invalid"))
        return NULL;
    for (size_t done = sizeof head, part = 1; part && archive_ok(archive); done += part) {
        part = head.size - done < PAGE_BYTES ? head.size - done : PAGE_BYTES;
        if (block_reserve(scratch, done + part, 1))
            archive_bytes(archive, (char *)scratch->bytes + done, part);
        else
            archive_no_memory(archive);
    }
    return archive_ok(archive) && scratch->bytes ? memcpy(scratch->bytes, &head, sizeof head)
                                                 : NULL;
}

void queue_transfer(struct queue *queue, bool (*is_valid)(const struct record *record),
                    struct archive *archive)
{
    uint64_t count = queue->count;
    archive_u64(archive, &count, 1);
    for (queue_place place = queue->first; place; place = queue_next(queue, place))
        archive_bytes(archive, queue_at(queue, place), queue_at(queue, place)->size);
    struct block scratch = {0};
    for (const struct record *read;
         queue->count < count && (read = read_record(&scratch, archive));) {
        if (!archive_require(archive, is_valid(read) && !queue_find(queue, record_id(read)),
                             "a waiting row is invalid or comes twice"))
            break;
        struct record *record = queue_push(queue, record_id(read), record_body_size(read));
        if (record)
            memcpy(record, read, read->size);
        else
            archive_no_memory(archive);
    }
    block_free(&scratch);
}
