#include "daemon/service/sequence.h"

#include "base/error.h"
#include "daemon/service/budget.h"
#include "daemon/service/ops.h"

static int check_new_producer(const struct request *request, saew_name name)
{
    const size_t count = request->entry->producers.count;
    if (!request_is_replay(request) && count >= request->service->config->max_producers)
        return error_set(request->error, SAEW_LIMIT,
                         "producer: the model has %zu already (max-producers); forget some", count);
    if (!budget_has_room(request, producer_memory(name)))
        return error_set(request->error, SAEW_LIMIT,
                         "producer: the memory budget is spent (max-memory)");
    return SAEW_OK;
}

/* A producer that reads a log numbers its messages by its place there. It never goes on through a
 * rollback, since it can read the missing part again. */
static int check_place(struct request *request, const struct sequence *sequence)
{
    uint64_t after = 0;
    if (request_optional_integer(request, FIELD_AFTER, &after))
        return SAEW_INVALID;
    if (after != request->last_seq)
        return error_set(request->error, SAEW_SEQUENCE, "after: is %ju, but '%s' is at %ju",
                         (uintmax_t)after, wire_quote(sequence->name).text,
                         (uintmax_t)request->last_seq);
    if (sequence->seq <= after)
        return error_set(request->error, SAEW_INVALID, "seq: must be above after");
    return sequence->producer ? SAEW_OK : check_new_producer(request, sequence->name);
}

int sequence_read(struct request *request, struct sequence *sequence)
{
    const struct fields *fields = &request->fields;
    *sequence = (struct sequence){0};
    request->sequenced =
        fields->at[FIELD_PRODUCER] || fields->at[FIELD_SEQ] || fields->at[FIELD_AFTER];
    if (!request->sequenced)
        return SAEW_OK;
    int code = request_read_producer(request, &sequence->name);
    if (!code)
        code = wire_read_integer(fields->at[FIELD_SEQ], "seq", &sequence->seq, request->error);
    if (!code)
        code = request_optional_bool(request, FIELD_LASTING, &sequence->lasting);
    if (!code)
        code = request_optional_integer(request, FIELD_REFILL, &sequence->refill);
    if (code)
        return code;
    if (sequence->seq == 0)
        return error_set(request->error, SAEW_INVALID, "seq: starts at 1");
    sequence->producer = producers_find(&request->entry->producers, sequence->name);
    const struct producer *producer = sequence->producer;
    if ((code = request_check_owner(request, producer)))
        return code;
    request->last_seq = producer ? producer->last_seq : 0;
    if (fields->at[FIELD_AFTER])
        return check_place(request, sequence);
    /* After a rollback, it may go on from where either model had it. */
    request->replaced = producer && producer->replaced_seq && sequence->seq - 1 > request->last_seq;
    if (request->replaced)
        request->last_seq = producer->replaced_seq;
    request->duplicate = sequence->seq <= request->last_seq;
    if (!request->duplicate && sequence->seq - 1 != request->last_seq)
        return error_set(request->error, SAEW_SEQUENCE, "seq: is %ju, but '%s' must send %ju next",
                         (uintmax_t)sequence->seq, wire_quote(sequence->name).text,
                         (uintmax_t)request->last_seq + 1);
    return sequence->producer ? SAEW_OK : check_new_producer(request, sequence->name);
}

static int commit(struct request *request, struct input_size size)
{
    struct entry *entry = request->entry;
    int code = budget_check_input(request, size);
    if (code)
        model_abandon(entry->model);
    if (code || (code = request_commit(request)))
        return code;
    entry->input.vectors += size.vectors;
    entry->input.values += size.values;
    return SAEW_OK;
}

int sequence_commit(struct request *request, const struct sequence *sequence, uint64_t examples,
                    struct input_size size)
{
    if (!request->sequenced)
        return commit(request, size);
    saew_model *model = request->entry->model;
    struct producers *producers = &request->entry->producers;
    struct producer *producer =
        sequence->producer ? sequence->producer : producers_add(producers, sequence->name);
    if (!producer) {
        model_abandon(model);
        return error_no_memory(request->error);
    }
    const int code = commit(request, size);
    if (!code) {
        producers_advance(producers, producer, sequence->seq, request->service->now);
        producer_count(producer, examples, sequence->refill, request->replaced);
        /* Journals before format 4 do not say which feeds have names, nor do older clients. */
        producer->lasting |= sequence->lasting || !request->sender.stamp.learner;
        producer->key = producer->key ? producer->key : request->sender.stamp.key;
        request->last_seq = sequence->seq;
    } else if (!sequence->producer) {
        producers_remove(producers, producer);
    }
    return code;
}

void sequence_acknowledge(struct request *request)
{
    wire_put_integer(request->reply, "step", saew_model_step(request->entry->model));
    if (request->sequenced)
        wire_put_integer(request->reply, "last_seq", request->last_seq);
    if (request->replaced)
        wire_put_bool(request->reply, "replaced", true);
    if (request->duplicate) {
        wire_put_bool(request->reply, "duplicate", true);
        request->entry->duplicates++;
    }
}

/* Moves a producer on, past input that held nothing to learn. */
int handle_advance(struct request *request)
{
    struct sequence sequence;
    int code = sequence_read(request, &sequence);
    if (!code && !request->sequenced)
        return error_set(request->error, SAEW_INVALID, "producer: is missing");
    if (!code && !request->duplicate)
        code = sequence_commit(request, &sequence, 0, (struct input_size){0});
    if (!code)
        sequence_acknowledge(request);
    return code;
}
