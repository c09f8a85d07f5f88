#include "daemon/service/late.h"

#include "base/error.h"
#include "daemon/service/budget.h"
#include "daemon/service/ops.h"
#include "daemon/service/rows.h"
#include "daemon/service/sequence.h"

const char *const LATE_COUNT_NAMES[LATE_COUNTS] = {
    [ROWS_WAITING] = "waiting",        [ROWS_UNLABELLED] = "unlabelled_rows",
    [ROWS_REPEATED] = "repeated_rows", [LABELS_MATCHED] = "matched_labels",
    [LABELS_EARLY] = "early_labels",   [LABELS_REPEATED] = "repeated_labels",
    [LABELS_LATE] = "late_labels",     [LABELS_UNKNOWN] = "unknown_labels",
};

static void write_own(struct wire_writer *writer, const char *op, const struct entry *entry)
{
    wire_begin(writer);
    wire_put_string(writer, "op", op);
    wire_put_string(writer, "model", entry->name);
}

static void write_clock(struct wire_writer *writer, const struct entry *entry, uint64_t now)
{
    write_own(writer, "clock", entry);
    wire_put_integer(writer, "time", now);
}

bool late_write_chore(const struct service *service, const struct entry *entry,
                      struct wire_writer *request)
{
    if (entry_is_busy(entry))
        return false;
    if (model_wants_clock(entry->model, (double)service->now))
        write_clock(request, entry, service->now);
    else if (model_has_due(entry->model))
        write_own(request, "learn_due", entry);
    else
        return false;
    return true;
}

static int set_clock(struct request *request, uint64_t time)
{
    const int code = request_journal(request);
    if (!code)
        model_set_clock(request->entry->model, (double)time);
    return code;
}

int handle_clock(struct request *request)
{
    uint64_t time = 0;
    return request_optional_integer(request, FIELD_TIME, &time) ? SAEW_INVALID
                                                                : set_clock(request, time);
}

static int begin_due(struct request *request)
{
    struct entry *entry = request->entry;
    size_t rows = 0, values = 0;
    int code = model_prepare_due(entry->model, &rows, &values, request->error);
    if (!code)
        code = sequence_commit(request, NULL, rows, (struct input_size){rows, values});
    if (!code && rows && !request_is_replay(request))
        entry->refit.fed_at = request->service->now;
    entry->waiting_error = code ? *request->error : (saew_error){0};
    return code;
}

static int conclude_own(struct request *request)
{
    (void)request;
    return SAEW_OK;
}

int handle_learn_due(struct request *request)
{
    request->slice = request_learn_slice;
    request->conclude = conclude_own;
    return begin_due(request);
}

/* Makes a request of the daemon's own, from `record`, in the course of a client's. */
static int send_own(const struct request *client, struct wire_writer *record, op_handler *handle,
                    saew_error *error)
{
    int code = wire_end(record, error);
    struct request own = {.service = client->service,
                          .bytes = record->buffer.data,
                          .size = record->buffer.size,
                          .sender = client->sender,
                          .entry = client->entry,
                          .error = error};
    own.sender.stamp.version = saew_model_version(own.entry->model);
    /* Requests that were served between the slices may have changed the model's share. */
    model_set_limits(own.entry->model, budget_limits(&own));
    if (!code && !(code = handle(&own)))
        own.entry->group = own.service->group;
    wire_writer_destroy(record);
    return code;
}

static int set_clock_to_now(struct request *request)
{
    return set_clock(request, request->service->now);
}

static int update_clock(struct request *request)
{
    const struct entry *entry = request->entry;
    const struct model_clock clock = model_clock(entry->model);
    const uint64_t now = request->service->now;
    if (request_is_replay(request) || clock.wait == 0 || (!clock.timed && clock.now >= (double)now))
        return SAEW_OK;
    struct wire_writer record = {0};
    write_clock(&record, entry, now);
    return send_own(request, &record, set_clock_to_now, request->error);
}

/* The reply waits until all that is due has been learned, which holds a fast sender back. Between
 * slices the model is always learning, so no other change comes in between. Rows that cannot be
 * learned now stay due, and the request itself still counts. */
static bool learn_due_slice(struct request *request)
{
    saew_model *model = request->entry->model;
    if (model_is_learning(model))
        model_commit_slice(model, NULL);
    while (!model_is_learning(model)) {
        if (request_is_replay(request) || request->service->storage.error.code ||
            !model_has_due(model))
            return true;
        struct wire_writer record = {0};
        write_own(&record, "learn_due", request->entry);
        if (send_own(request, &record, begin_due, &(saew_error){0}))
            return true;
    }
    return false;
}

static int check_times(struct request *request, const double *time, size_t count)
{
    const double most = (double)request->service->now + MODEL_MOST_SECONDS_AHEAD +
                        model_clock(request->entry->model).wait;
    for (size_t i = 0; i < count && !request_is_replay(request); i++)
        if (!(time[i] >= 0 && time[i] <= most))
            return error_set(
                request->error, SAEW_INVALID,
                "time[%zu] is %.15g: it must be seconds from 0, and not in the future, "
                "which starts at %ju",
                i, time[i], (uintmax_t)request->service->now);
    return SAEW_OK;
}

static int read_column(struct request *request, enum field field, const char *name, size_t count,
                       const double **values)
{
    size_t size = 0;
    const int code = wire_read_reals(&request->service->reader, request->fields.at[field], name,
                                     values, &size, request->error);
    if (code || size == count)
        return code;
    return error_set(request->error, SAEW_INVALID, "%s: has %zu items, but row_id has %zu", name,
                     size, count);
}

/* One time stands for all `count` ids. It is kept even if there are none, to move the clock. */
static int read_times(struct request *request, size_t count, const double **time)
{
    const msgpack_object *field = request->fields.at[FIELD_TIME];
    if (!field)
        return SAEW_OK;
    if (field->type == MSGPACK_OBJECT_ARRAY || field->type == MSGPACK_OBJECT_EXT) {
        const int code = read_column(request, FIELD_TIME, "time", count, time);
        *time = count ? *time : NULL;
        return code ? code : check_times(request, *time, count);
    }
    double *each = wire_allocate(&request->service->reader, count + 1, sizeof *each);
    if (!each)
        return error_no_memory(request->error);
    if (request_optional_real(request, FIELD_TIME, each))
        return SAEW_INVALID;
    for (size_t i = 1; i < count; i++)
        each[i] = each[0];
    *time = each;
    return check_times(request, each, 1);
}

static int read_ids(struct request *request, const saew_name **id, size_t *count)
{
    return wire_read_names(&request->service->reader, request->fields.at[FIELD_ROW_ID], "row_id",
                           id, count, request->error);
}

static int read_observed(struct request *request, saew_observed *rows)
{
    *rows = (saew_observed){0};
    size_t count = 0;
    int code = rows_read_matrix(request, &rows->x);
    if (code || (code = read_ids(request, &rows->row_id, &count)))
        return code;
    if (count != rows->x.rows)
        return error_set(request->error, SAEW_INVALID, "row_id: has %zu items, but x has %zu rows",
                         count, rows->x.rows);
    code = rows_read_optional_column(request, FIELD_WEIGHT, "weight", count, &rows->weight);
    if (!code)
        code = rows_read_optional_column(request, FIELD_OFFSET, "offset", count, &rows->offset);
    if (!code)
        code = rows_read_optional_column(request, FIELD_COUNT, "count", count, &rows->count);
    return code ? code : read_times(request, count, &rows->time);
}

static int conclude_observe(struct request *request)
{
    rows_put_predictions(request, request->work, request->rows);
    sequence_acknowledge(request);
    return SAEW_OK;
}

/* Rows that will be refused must not turn a model from its rows' times to the daemon's clock. */
static int prepare_observe(struct request *request, const saew_observed *rows)
{
    saew_model *model = request->entry->model;
    const bool needs_clock = !rows->time && rows->x.rows;
    int code = SAEW_OK;
    if (needs_clock && model_clock(model).timed &&
        !(code = model_prepare_observe(model, rows, request->work, request->error)))
        model_abandon(model);
    if (!code && needs_clock)
        code = update_clock(request);
    return code ? code : model_prepare_observe(model, rows, request->work, request->error);
}

/* The sender of a duplicate has lost the first reply, and still needs its predictions. */
int handle_observe(struct request *request)
{
    saew_model *model = request->entry->model;
    saew_observed rows;
    struct sequence sequence;
    int code = read_observed(request, &rows);
    if (code || (code = sequence_read(request, &sequence)) ||
        (code = budget_check_crosses(request, &rows.x)))
        return code;
    request->rows = rows.x.rows;
    request->work = wire_allocate(&request->service->reader, rows.x.rows + 1, sizeof(double));
    request->slice = learn_due_slice;
    request->conclude = conclude_observe;
    if (!request->work)
        return error_no_memory(request->error);
    if (request->duplicate)
        return saew_model_predict_with(model, &rows.x, rows.offset, request->work, NULL,
                                       request->error);
    if ((code = prepare_observe(request, &rows)))
        return code;
    return sequence_commit(request, &sequence, rows.x.rows, (struct input_size){0});
}

static int conclude_label(struct request *request)
{
    if (!request->duplicate)
        wire_put_integer(request->reply, "matched", request->rows);
    sequence_acknowledge(request);
    return SAEW_OK;
}

int handle_label(struct request *request)
{
    saew_model *model = request->entry->model;
    saew_labels labels = {0};
    struct sequence sequence;
    int code = read_ids(request, &labels.row_id, &labels.count);
    if (code || (code = read_column(request, FIELD_Y, "y", labels.count, &labels.y)) ||
        (code = read_times(request, labels.count, &labels.time)) ||
        (code = sequence_read(request, &sequence)))
        return code;
    request->slice = learn_due_slice;
    request->conclude = conclude_label;
    if (request->duplicate)
        return SAEW_OK;
    uint64_t matched = 0;
    if ((!labels.time && !model_clock(model).timed && (code = update_clock(request))) ||
        (code = model_prepare_label(model, &labels, &matched, request->error)))
        return code;
    request->rows = matched;
    return sequence_commit(request, &sequence, labels.count, (struct input_size){0});
}
