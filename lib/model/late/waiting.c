#include "waiting.h"

#include "base/error.h"
#include "packed_row.h"

enum {
    /* Early labels may take this part of the room, and so may past ids. Past it the oldest go, so
     * that no label is ever refused: that would favour the default label. */
    SIDE_PART = 8,
    /* A batch that is due ends at either size. It takes about as long as a client's message. */
    BATCH_RECORDS = 4096,
    BATCH_VALUES = 1 << 15,
    /* An idle clock is set this often in a wait, and at most so many seconds later. */
    TICKS_A_WAIT = 64,
    TICK_SLACK = 2,
    /* A warning needs so many cases, and this part of all. */
    FEWEST_TO_WARN = 10,
    WARNING_PART = 10,
};

/* A record's flag, which is saved. A row or a past id has had its label, or a label its row. */
enum {
    ANSWERED = 1
};

/* How a waiting row and an early label begin. A record's `since` is when it arrived, by elapsed(),
 * and its own time is `age` before that. A row's bytes follow. */
struct answer {
    struct record record;
    double label;
    float age;
} RECORD_LAYOUT;

struct waiting_row {
    struct answer answer;
    double margin; /* that was served */
} RECORD_LAYOUT;

struct answered {
    enum waiting_queue queue;
    queue_place place;
};

static double elapsed(const struct waiting *waiting)
{
    return waiting->state.now - waiting->state.skipped;
}

static bool has_default(const struct settings *settings)
{
    return isfinite(settings->default_label);
}

static bool unpack(const struct record *record, double label, struct row_builder *builder)
{
    const size_t head = sizeof(struct waiting_row);
    return row_unpack((const unsigned char *)record + head, record->size - record->id_length - head,
                      label, builder);
}

void waiting_free_scratch(struct waiting *waiting)
{
    row_builder_free(&waiting->due);
    block_free(&waiting->served);
    block_free(&waiting->answered);
}

void waiting_free(struct waiting *waiting)
{
    for (int k = 0; k < WAITING_QUEUES; k++)
        queue_free(&waiting->queue[k]);
    waiting_free_scratch(waiting);
}

size_t waiting_bytes(const struct waiting *waiting)
{
    size_t bytes = 0;
    for (int k = 0; k < WAITING_QUEUES; k++)
        bytes += waiting->queue[k].bytes;
    return bytes;
}

size_t waiting_scratch_bytes(const struct waiting *waiting)
{
    const struct row_builder *due = &waiting->due;
    return due->value.size + due->index.size + due->name.size + due->text.size +
           waiting->served.size + waiting->answered.size;
}

static bool is_valid_id(const struct record *record)
{
    return record_body_size(record) == 0;
}

static bool is_valid_label(const struct record *record)
{
    return record->size == sizeof(struct answer) + record->id_length;
}

static bool is_valid_row(const struct record *record)
{
    return record->size >= sizeof(struct waiting_row) + record->id_length &&
           isfinite(((const struct waiting_row *)record)->margin) && unpack(record, 0, NULL);
}

void waiting_transfer(struct waiting *waiting, struct archive *archive)
{
    static bool (*const IS_VALID[WAITING_QUEUES])(const struct record *) = {
        is_valid_row, is_valid_row, is_valid_label, is_valid_id};
    struct waiting_state *state = &waiting->state;
    archive_finite(archive, &state->now, 1);
    archive_require(archive, state->now >= 0 && state->now < (double)INT64_MAX,
                    "its clock is out of range");
    archive_finite(archive, &state->skipped, 1);
    archive_flag(archive, &state->timed);
    archive_flag(archive, &state->behind);
    archive_flag(archive, &state->has_names);
    archive_flag(archive, &state->has_indices);
    archive_u64(archive, state->counts.of, LATE_COUNTS);
    for (int k = 0; k < WAITING_QUEUES; k++)
        queue_transfer(&waiting->queue[k], IS_VALID[k], archive);
}

static void warn_if(struct model_status *status, bool holds, const char *warning)
{
    if (holds && status->warning_count < MODEL_MOST_WARNINGS)
        status->warning[status->warning_count++] = warning;
}

static bool are_many(uint64_t cases, uint64_t others)
{
    return cases >= FEWEST_TO_WARN && cases > others / WARNING_PART;
}

void waiting_status(const struct waiting *waiting, struct model_status *status)
{
    const uint64_t *count = waiting->state.counts.of;
    const uint64_t used = count[LABELS_MATCHED] + count[LABELS_EARLY];
    status->late = waiting->state.counts;
    warn_if(status, are_many(count[LABELS_LATE], used),
            "many labels came after their rows' wait had ended, and were not learned: use a longer "
            "label_wait, or send labels sooner");
    warn_if(status, are_many(count[LABELS_UNKNOWN], used * WARNING_PART),
            "most labels found no row: check that both spell the row_id alike");
    warn_if(status, are_many(count[ROWS_REPEATED], status->step + count[ROWS_WAITING]),
            "many rows had the row_id of one that was still waiting, and were left out: give each "
            "row an id of its own");
    warn_if(status, waiting->state.behind,
            "the latest rows are more than label_wait older than the model's clock, which never "
            "goes back: send rows and labels together, in the order of their times");
}

void waiting_begin(struct waiting *waiting)
{
    waiting->change = (struct waiting_change){.begun = true, .before = waiting->state};
    for (int k = 0; k < WAITING_QUEUES; k++)
        waiting->change.end[k] = queue_end(&waiting->queue[k]);
}

void waiting_commit(struct waiting *waiting)
{
    for (int k = 0; waiting->change.begun && k < WAITING_QUEUES; k++)
        for (size_t left = waiting->change.leaving[k]; left > 0; left--)
            queue_pop(&waiting->queue[k]);
    waiting->change.begun = false;
}

void waiting_abandon(struct waiting *waiting)
{
    if (!waiting->change.begun)
        return;
    const struct answered *answered = waiting->answered.bytes;
    for (size_t i = 0; i < waiting->change.answered_count; i++) {
        struct record *record = queue_at(&waiting->queue[answered[i].queue], answered[i].place);
        record->flags &= ~ANSWERED;
        if (answered[i].queue == WAITING_ROWS)
            ((struct answer *)record)->label = 0;
    }
    for (int k = 0; k < WAITING_QUEUES; k++)
        queue_truncate(&waiting->queue[k], waiting->change.end[k]);
    waiting->state = waiting->change.before;
    waiting->change.begun = false;
}

static void skip_to(struct waiting_state *state, double time)
{
    state->skipped += time - state->now;
    state->now = time;
}

/* The rows' times may have another origin than the host's clock, so a change to them skips a gap of
 * more than a wait. */
static void move_clock(struct waiting_state *state, double wait, double time, bool timed)
{
    if (timed != state->timed && fabs(time - state->now) > wait)
        skip_to(state, time);
    state->now = fmax(state->now, time);
    state->timed = timed;
}

/* A gap longer than those that waiting_wants_clock allows means that the host was stopped or took
 * no changes. No label could come then, so the rest of the gap does not count. */
void waiting_set_clock(struct waiting *waiting, double wait, double time)
{
    struct waiting_state *state = &waiting->state;
    const double counted = floor(wait / TICKS_A_WAIT) + TICK_SLACK;
    if (state->timed || time - counted > state->now)
        skip_to(state, state->timed ? time : time - counted);
    state->now = fmax(state->now, time);
    state->timed = state->behind = false;
}

static bool has_waited(const struct record *record, double wait, double until)
{
    return record && until - record->since >= wait;
}

bool waiting_wants_clock(const struct waiting *waiting, double wait, double time)
{
    if (waiting->state.timed || !waiting_bytes(waiting) || time <= waiting->state.now)
        return false;
    const struct queue *rows = &waiting->queue[WAITING_ROWS];
    return time - waiting->state.now >= wait / TICKS_A_WAIT ||
           has_waited(queue_at(rows, rows->first), wait, time - waiting->state.skipped);
}

/* `choose` is fmin or fmax. There is a time even if `count` is 0. */
static double extreme(double (*choose)(double, double), const double *time, size_t count)
{
    double chosen = time[0];
    for (size_t i = 1; i < count; i++)
        chosen = choose(chosen, time[i]);
    return chosen;
}

/* The host's clock has whole seconds. Rounding it up makes no wait too short. */
static double arrival(const struct waiting *waiting)
{
    return elapsed(waiting) + !waiting->state.timed;
}

/* Whether a label came too late by the two's own times, in whatever order they were sent. A label
 * with no time has an infinite age. */
static bool is_late(const struct answer *label, const struct answer *row, double wait)
{
    return (label->record.since - label->age) - (row->record.since - row->age) > wait;
}

/* There is room in `answered`. */
static void mark_answered(struct waiting *waiting, enum waiting_queue queue, queue_place place)
{
    struct answered *answered = waiting->answered.bytes;
    answered[waiting->change.answered_count++] = (struct answered){queue, place};
    queue_at(&waiting->queue[queue], place)->flags |= ANSWERED;
}

/* With no default label the row is learned at once, from a copy. The row itself stays for the rest
 * of its wait, which tells a repeated label. */
static bool give_label(struct waiting *waiting, const struct settings *settings, struct answer *row,
                       double label)
{
    row->label = label;
    if (has_default(settings))
        return true;
    const size_t body = record_body_size(&row->record);
    struct record *copy = queue_push(&waiting->queue[WAITING_READY], (saew_name){0}, body);
    if (copy)
        memcpy(copy + 1, &row->record + 1, body);
    return copy != NULL;
}

static bool meet_early_label(struct waiting *waiting, const struct settings *settings,
                             struct answer *row)
{
    const queue_place place = queue_find(&waiting->queue[WAITING_EARLY], record_id(&row->record));
    const struct answer *label = (struct answer *)queue_at(&waiting->queue[WAITING_EARLY], place);
    if (!label || label->record.flags & ANSWERED)
        return true;
    mark_answered(waiting, WAITING_EARLY, place);
    const bool late = is_late(label, row, settings->label_wait);
    waiting->state.counts.of[late ? LABELS_LATE : LABELS_EARLY]++;
    row->record.flags |= late ? 0 : ANSWERED;
    return late || give_label(waiting, settings, row, label->label);
}

static bool keep_row(struct waiting *waiting, const struct settings *settings,
                     const saew_observed *rows, size_t row, double margin)
{
    struct queue *queue = &waiting->queue[WAITING_ROWS];
    const bool is_repeated = queue_find(queue, rows->row_id[row]);
    waiting->state.counts.of[is_repeated ? ROWS_REPEATED : ROWS_WAITING]++;
    if (is_repeated)
        return true;
    const size_t body =
        sizeof(struct waiting_row) - sizeof(struct record) + row_pack(rows, row, NULL);
    struct waiting_row *kept = (struct waiting_row *)queue_push(queue, rows->row_id[row], body);
    if (!kept)
        return false;
    kept->answer.record.since = arrival(waiting);
    kept->answer.age = rows->time ? (float)(waiting->state.now - rows->time[row]) : 0;
    kept->margin = margin;
    row_pack(rows, row, (unsigned char *)(kept + 1));
    return meet_early_label(waiting, settings, &kept->answer);
}

/* What the rows take that this change has brought to the end of their wait. They are about to go,
 * and a log that is replayed could otherwise never move its clock once the room is full. */
static size_t bytes_just_due(const struct waiting *waiting, double wait)
{
    const struct queue *rows = &waiting->queue[WAITING_ROWS];
    const double before = waiting->change.before.now - waiting->change.before.skipped;
    size_t bytes = 0;
    if (!has_waited(queue_at(rows, rows->first), wait, before))
        for (queue_place place = rows->first;
             has_waited(queue_at(rows, place), wait, elapsed(waiting));
             place = queue_next(rows, place))
            bytes += queue_cost(queue_at(rows, place)->size);
    return bytes;
}

int waiting_observe(struct waiting *waiting, const struct settings *settings, size_t room,
                    const saew_observed *rows, const double *margin, saew_error *error)
{
    struct waiting_state *state = &waiting->state;
    const double wait = settings->label_wait;
    const size_t count = rows->x.rows, held = waiting->queue[WAITING_ROWS].count;
    if (rows->time && count) {
        const double latest = extreme(fmax, rows->time, count);
        move_clock(state, wait, latest, true);
        state->behind = state->now - latest > wait;
    }
    state->has_names |= rows->x.entries.size && rows->x.entries.name;
    state->has_indices |= rows->x.entries.size && !rows->x.entries.name;
    const size_t most = room - 2 * (room / SIDE_PART), freed = bytes_just_due(waiting, wait);
    if (!block_reserve(&waiting->answered, count, sizeof(struct answered)))
        return error_no_memory(error);
    for (size_t row = 0; row < count; row++) {
        if (!keep_row(waiting, settings, rows, row, margin[row]))
            return error_no_memory(error);
        if (waiting->queue[WAITING_ROWS].bytes - freed > most)
            return error_set(
                error, SAEW_LIMIT,
                "%zu rows wait for their labels, and %zu more would pass the %zu bytes "
                "that the memory budget has for them: raise max-memory, shorten "
                "label_wait, or observe a random share of the rows",
                held, count, most);
    }
    return SAEW_OK;
}

static bool keep_early_label(struct waiting *waiting, saew_name id, const struct answer *label)
{
    struct answer *kept = (struct answer *)queue_push(&waiting->queue[WAITING_EARLY], id,
                                                      sizeof *label - sizeof label->record);
    if (!kept)
        return false;
    kept->record.since = label->record.since;
    kept->label = label->label;
    kept->age = label->age;
    return true;
}

static bool take_label(struct waiting *waiting, const struct settings *settings, saew_name id,
                       const struct answer *label)
{
    const struct queue *queue = waiting->queue;
    uint64_t *count = waiting->state.counts.of;
    const queue_place place = queue_find(&queue[WAITING_ROWS], id);
    struct answer *row = (struct answer *)queue_at(&queue[WAITING_ROWS], place);
    const struct record *known =
        row ? &row->record : queue_at(&queue[WAITING_PAST], queue_find(&queue[WAITING_PAST], id));
    if (!known && !queue_find(&queue[WAITING_EARLY], id))
        return keep_early_label(waiting, id, label);
    if (!known || known->flags & ANSWERED) {
        count[LABELS_REPEATED]++;
    } else if (!row || is_late(label, row, settings->label_wait)) {
        count[LABELS_LATE]++;
    } else {
        count[LABELS_MATCHED]++;
        mark_answered(waiting, WAITING_ROWS, place);
        return give_label(waiting, settings, row, label->label);
    }
    return true;
}

int waiting_label(struct waiting *waiting, const struct settings *settings,
                  const saew_labels *labels, uint64_t *matched, saew_error *error)
{
    struct waiting_state *state = &waiting->state;
    /* The clock moves only to the first label, since another sender's may lie among these. Rows
     * decide whose clock it is, unless none has come. */
    if (labels->time)
        move_clock(state, settings->label_wait, extreme(fmin, labels->time, labels->count),
                   state->timed || !waiting_bytes(waiting));
    bool done = block_reserve(&waiting->answered, labels->count, sizeof(struct answered));
    for (size_t i = 0; done && i < labels->count; i++) {
        const double time = labels->time ? labels->time[i] : -INFINITY;
        const double arrived = fmax(state->now, time);
        const struct answer label = {.record.since = arrived - state->skipped,
                                     .label = labels->y[i],
                                     .age = (float)(arrived - time)};
        done = take_label(waiting, settings, labels->row_id[i], &label);
    }
    *matched = state->counts.of[LABELS_MATCHED] - waiting->change.before.counts.of[LABELS_MATCHED];
    return done ? SAEW_OK : error_no_memory(error);
}

/* Whether this record is to leave a queue that holds `bytes` from it on. */
static bool is_due(const struct waiting *waiting, enum waiting_queue queue, queue_place place,
                   double wait, size_t bytes, size_t room)
{
    return place &&
           (queue == WAITING_READY || (queue != WAITING_ROWS && bytes > room / SIDE_PART) ||
            has_waited(queue_at(&waiting->queue[queue], place), wait, elapsed(waiting)));
}

bool waiting_has_due(const struct waiting *waiting, double wait, size_t room)
{
    for (int k = 0; k < WAITING_QUEUES; k++)
        if (is_due(waiting, k, waiting->queue[k].first, wait, waiting->queue[k].bytes, room))
            return true;
    return false;
}

static bool add_due(struct waiting *waiting, const struct waiting_row *row, double label)
{
    const size_t place = waiting->due.rows;
    waiting->state.counts.of[ROWS_WAITING]--;
    if (!block_reserve(&waiting->served, place + 1, sizeof(double)))
        return false;
    ((double *)waiting->served.bytes)[place] = row->margin;
    return unpack(&row->answer.record, label, &waiting->due);
}

static bool keep_past_id(struct waiting *waiting, const struct record *row)
{
    struct queue *past = &waiting->queue[WAITING_PAST];
    if (queue_find(past, record_id(row)))
        return true;
    struct record *kept = queue_push(past, record_id(row), 0);
    if (kept) {
        kept->since = elapsed(waiting);
        kept->flags = row->flags;
    }
    return kept != NULL;
}

static bool take_record(struct waiting *waiting, const struct settings *settings,
                        enum waiting_queue queue, const struct record *record)
{
    const struct waiting_row *row = (const struct waiting_row *)record;
    const bool answered = record->flags & ANSWERED;
    uint64_t *count = waiting->state.counts.of;
    count[LABELS_UNKNOWN] += queue == WAITING_EARLY && !answered;
    if (queue == WAITING_READY)
        return add_due(waiting, row, row->answer.label);
    if (queue != WAITING_ROWS)
        return true;
    count[ROWS_UNLABELLED] += !answered;
    if (!has_default(settings))
        count[ROWS_WAITING] -= !answered;
    else if (!add_due(waiting, row, answered ? row->answer.label : settings->default_label))
        return false;
    return keep_past_id(waiting, record);
}

bool waiting_take_due(struct waiting *waiting, const struct settings *settings, size_t room)
{
    row_builder_truncate(&waiting->due, 0);
    for (int k = 0; k < WAITING_QUEUES; k++) {
        const struct queue *queue = &waiting->queue[k];
        size_t *leaving = &waiting->change.leaving[k], bytes = queue->bytes;
        const size_t values = waiting->due.entries;
        for (queue_place place = queue->first;
             *leaving < BATCH_RECORDS && waiting->due.entries - values < BATCH_VALUES &&
             is_due(waiting, k, place, settings->label_wait, bytes, room);
             place = queue_next(queue, place), ++*leaving) {
            if (!take_record(waiting, settings, k, queue_at(queue, place)))
                return false;
            bytes -= queue_cost(queue_at(queue, place)->size);
        }
    }
    return true;
}
