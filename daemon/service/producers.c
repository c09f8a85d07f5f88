#include "daemon/service/producers.h"

#include <search.h>
#include <stdlib.h>

#include "daemon/base/names.h"

/* A node of the tree, and the allocator's headers. */
#define OVERHEAD_BYTES 64

void producers_init(struct producers *producers)
{
    *producers = (struct producers){0};
    TAILQ_INIT(&producers->by_age);
}

void producers_destroy(struct producers *producers)
{
    tdestroy(producers->tree, free);
}

size_t producer_memory(saew_name name)
{
    return sizeof(struct producer) + name.length + OVERHEAD_BYTES;
}

struct producer *producers_find(struct producers *producers, saew_name name)
{
    struct producer **found = tfind(&name, &producers->tree, compare_names);
    return found ? *found : NULL;
}

struct producer *producers_add(struct producers *producers, saew_name name)
{
    struct producer *producer = calloc(1, sizeof *producer + name.length);
    if (!producer)
        return NULL;
    producer->name = (saew_name){memcpy(producer->text, name.text, name.length), name.length};
    if (!tsearch(producer, &producers->tree, compare_names)) {
        free(producer);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&producers->by_age, producer, link);
    producers->count++;
    producers->memory += producer_memory(name);
    return producer;
}

void producers_remove(struct producers *producers, struct producer *producer)
{
    tdelete(producer, &producers->tree, compare_names);
    TAILQ_REMOVE(&producers->by_age, producer, link);
    producers->count--;
    producers->memory -= producer_memory(producer->name);
    free(producer);
}

void producers_advance(struct producers *producers, struct producer *producer, uint64_t seq,
                       uint64_t time)
{
    producer->last_seq = seq;
    producer->last_time = time;
    TAILQ_REMOVE(&producers->by_age, producer, link);
    TAILQ_INSERT_TAIL(&producers->by_age, producer, link);
}

void producer_count(struct producer *producer, uint64_t examples, uint64_t refill, bool jumps)
{
    if (jumps && producer->replaced_step > producer->step + producer->gap_size) {
        producer->gap_start = producer->gap_size || refill ? GAPS_UNKNOWN : producer->step;
        producer->gap_size = producer->replaced_step - producer->step;
    } else if (refill == producer->gap_start + producer->gap_size) {
        const uint64_t filled = examples < producer->gap_size ? examples : producer->gap_size;
        producer->gap_start += filled;
        producer->gap_size -= filled;
    }
    producer->replaced_seq = producer->replaced_step = 0;
    producer->step += examples;
}

bool producers_inherit(struct producers *producers, const struct producers *replaced)
{
    const struct producer *old = TAILQ_FIRST(&replaced->by_age);
    for (; old; old = TAILQ_NEXT(old, link)) {
        struct producer *own = producers_find(producers, old->name);
        if (!own && !(own = producers_add(producers, old->name)))
            return false;
        own->key = old->key;
        own->replaced_seq = old->replaced_seq ? old->replaced_seq : old->last_seq;
        own->replaced_step = old->replaced_seq ? old->replaced_step : old->step + old->gap_size;
        if (own->replaced_seq <= own->last_seq)
            own->replaced_seq = own->replaced_step = 0;
        producers_advance(producers, own, own->last_seq, old->last_time);
    }
    return true;
}
