/* The ops that feed a model or evaluate it: gradient, examples, point and predict. */
#include <math.h>

#include "base/error.h"
#include "daemon/service/request.h"

/* A packed index and a packed value. */
#define BYTES_PER_COORDINATE 12

/* Where a message stands among its producer's. */
struct turn {
    bool sequenced, duplicate;
    saew_name name;
    uint64_t seq;
    struct producer *producer; /* NULL for one that is new */
};

static int check_new_producer(const struct request *request, saew_name name)
{
    const struct service *service = request->service;
    if (request->role == ROLE_REPLAY)
        return SAEW_OK;
    if (request->entry->producers.count >= service->config->max_producers)
        return error_set(request->error, SAEW_LIMIT,
                         "producer: the model has %zu already (max-producers); forget some",
                         request->entry->producers.count);
    if (service->memory + producer_memory(name) > service->config->max_memory)
        return error_set(request->error, SAEW_LIMIT,
                         "producer: the memory budget is spent (max-memory)");
    return SAEW_OK;
}

static int read_turn(struct request *request, struct turn *turn)
{
    const struct fields *fields = &request->fields;
    *turn = (struct turn){.sequenced = fields->at[FIELD_PRODUCER] || fields->at[FIELD_SEQ]};
    if (!turn->sequenced)
        return SAEW_OK;
    int code = request_read_producer(request, &turn->name);
    if (!code)
        code = wire_read_integer(fields->at[FIELD_SEQ], "seq", &turn->seq, request->error);
    if (code)
        return code;
    if (turn->seq == 0)
        return error_set(request->error, SAEW_INVALID, "seq: starts at 1");
    turn->producer = producers_find(&request->entry->producers, turn->name);
    request->last_seq = turn->producer ? turn->producer->last_seq : 0;
    turn->duplicate = turn->seq <= request->last_seq;
    if (!turn->duplicate && turn->seq - 1 != request->last_seq)
        return error_set(request->error, SAEW_SEQUENCE, "seq: is %ju, but '%s' must send %ju next",
                         (uintmax_t)turn->seq, wire_quote(turn->name).text,
                         (uintmax_t)request->last_seq + 1);
    return turn->producer ? SAEW_OK : check_new_producer(request, turn->name);
}

static int record_turn(struct request *request, struct turn *turn)
{
    if (!turn->sequenced)
        return request_record(request);
    struct producers *producers = &request->entry->producers;
    struct producer *producer =
        turn->producer ? turn->producer : producers_add(producers, turn->name);
    if (!producer)
        return error_no_memory(request->error);
    const int code = request_record(request);
    if (!code) {
        producers_advance(producers, producer, turn->seq, request->service->now);
        request->last_seq = turn->seq;
        turn->producer = producer;
    } else if (!turn->producer) {
        producers_remove(producers, producer);
    }
    return code;
}

/* Journals what the model has prepared, then has it learned. */
static int learn(struct request *request, struct turn *turn, double *prediction)
{
    struct entry *entry = request->entry;
    const int code = record_turn(request, turn);
    if (code) {
        model_abandon(entry->model);
        return code;
    }
    const uint64_t before = saew_model_step(entry->model);
    model_commit(entry->model, prediction);
    if (turn->producer)
        turn->producer->step += saew_model_step(entry->model) - before;
    service_touch(request->service, entry);
    return SAEW_OK;
}

static void acknowledge(struct request *request, const struct turn *turn)
{
    wire_put_integer(request->reply, "step", saew_model_step(request->entry->model));
    if (turn->sequenced)
        wire_put_integer(request->reply, "last_seq", request->last_seq);
    if (turn->duplicate) {
        wire_put_bool(request->reply, "duplicate", true);
        request->entry->duplicates++;
    }
}

/* Which coordinates of the point are asked for. */
struct selection {
    bool wanted, all;
    saew_vector at;
};

/* All of a huge point would hold the loop for long, and make a reply that nobody should buffer. */
static int check_whole_point(const struct request *request)
{
    struct model_status status;
    model_status(request->entry->model, &status);
    if (status.features <= request->service->config->max_message / BYTES_PER_COORDINATE)
        return SAEW_OK;
    return error_set(request->error, SAEW_LIMIT,
                     "the point's %zu coordinates do not fit in a message (max-message): "
                     "ask for some by index or name",
                     status.features);
}

static int read_selection(struct request *request, const struct fields *fields,
                          struct selection *selection)
{
    const msgpack_object *index = fields->at[FIELD_INDEX];
    const msgpack_object *name = fields->at[FIELD_NAME];
    *selection = (struct selection){.wanted = true, .all = !index && !name};
    if (selection->all)
        return check_whole_point(request);
    return wire_read_coordinates(&request->service->reader, index, name, &selection->at,
                                 request->error);
}

static int put_point(struct request *request, const struct selection *selection)
{
    saew_model *model = request->entry->model;
    saew_vector point;
    const int code =
        saew_model_point(model, selection->all ? NULL : &selection->at, &point, request->error);
    if (code)
        return code;
    wire_put_integer(request->reply, "version", saew_model_version(model));
    put_reply_vector(request->reply, &point, request->form);
    wire_put_real(request->reply, "intercept", model_point_intercept(model));
    return SAEW_OK;
}

int handle_point(struct request *request)
{
    struct selection selection;
    const int code = read_selection(request, &request->fields, &selection);
    return code ? code : put_point(request, &selection);
}

static int read_next(struct request *request, struct selection *next)
{
    const msgpack_object *field = request->fields.at[FIELD_NEXT];
    *next = (struct selection){0};
    if (!field || request->role == ROLE_REPLAY)
        return SAEW_OK;
    struct fields fields = {0};
    if (field->type == MSGPACK_OBJECT_MAP) {
        if (request_read_map(request, FIELD_NEXT, WITH(INDEX) | WITH(NAME), &fields))
            return SAEW_INVALID;
    } else if (field->type != MSGPACK_OBJECT_BOOLEAN) {
        return error_set(request->error, SAEW_INVALID,
                         "next: must be true, false, or a map with index or name");
    } else if (!field->via.boolean) {
        return SAEW_OK;
    }
    const int code = read_selection(request, &fields, next);
    return code ? error_wrap(request->error, code, "next") : SAEW_OK;
}

struct gradient {
    saew_vector vector;
    uint64_t version, count;
    double loss_sum;
    bool has_intercept;
    double intercept;
};

static int read_gradient(struct request *request, struct gradient *gradient)
{
    const msgpack_object *const *at = request->fields.at;
    saew_error *error = request->error;
    *gradient = (struct gradient){.count = 1, .loss_sum = NAN};
    if (wire_read_integer(at[FIELD_VERSION], "version", &gradient->version, error) ||
        request_option_integer(request, FIELD_COUNT, &gradient->count))
        return SAEW_INVALID;
    gradient->has_intercept = at[FIELD_INTERCEPT] != NULL;
    if (gradient->has_intercept &&
        wire_read_real(at[FIELD_INTERCEPT], "intercept", &gradient->intercept, error))
        return SAEW_INVALID;
    if (at[FIELD_LOSS_SUM]) {
        if (wire_read_real(at[FIELD_LOSS_SUM], "loss_sum", &gradient->loss_sum, error))
            return SAEW_INVALID;
        if (isnan(gradient->loss_sum))
            return error_set(error, SAEW_INVALID, "loss_sum: is not a number");
    }
    return wire_read_vector_fields(&request->service->reader, at[FIELD_INDEX], at[FIELD_NAME],
                                   at[FIELD_VALUE], &gradient->vector, error);
}

static int learn_gradient(struct request *request, const struct gradient *gradient,
                          struct turn *turn, const struct selection *next)
{
    saew_model *model = request->entry->model;
    int code = model_prepare_gradient(
        model, &gradient->vector, gradient->has_intercept ? &gradient->intercept : NULL,
        gradient->count, gradient->version, gradient->loss_sum, request->error);
    if (code)
        return code;
    if (next->wanted)
        code = model_check_point(model, next->all ? NULL : &next->at, request->error);
    if (!code)
        return learn(request, turn, NULL);
    model_abandon(model);
    return error_wrap(request->error, code, "next");
}

int handle_gradient(struct request *request)
{
    struct gradient gradient;
    struct selection next;
    struct turn turn;
    int code = read_gradient(request, &gradient);
    if (!code)
        code = read_next(request, &next);
    if (!code)
        code = read_turn(request, &turn);
    if (!code && !turn.duplicate)
        code = learn_gradient(request, &gradient, &turn, &next);
    if (code)
        return code;
    acknowledge(request, &turn);
    if (next.wanted) {
        wire_open_map(request->reply, "point");
        code = put_point(request, &next);
        wire_close(request->reply);
    }
    return code;
}

static int read_matrix(struct request *request, saew_matrix *x)
{
    const unsigned allowed = WITH(INDEX) | WITH(NAME) | WITH(VALUE) | WITH(INDPTR) | WITH(COLUMNS);
    struct fields fields;
    if (request_read_map(request, FIELD_X, allowed, &fields))
        return SAEW_INVALID;
    const int code =
        wire_read_matrix(&request->service->reader, request->fields.at[FIELD_X], x, request->error);
    return code ? error_wrap(request->error, code, "x") : SAEW_OK;
}

/* Reads a list that has one value for each row. */
static int read_column(struct request *request, enum field field, const char *name, size_t rows,
                       const double **values)
{
    size_t size = 0;
    const int code = wire_read_reals(&request->service->reader, request->fields.at[field], name,
                                     values, &size, request->error);
    if (code || size == rows)
        return code;
    return error_set(request->error, SAEW_INVALID, "%s: has %zu items, but x has %zu rows", name,
                     size, rows);
}

static int read_examples(struct request *request, saew_examples *examples)
{
    *examples = (saew_examples){0};
    int code = read_matrix(request, &examples->x);
    if (!code)
        code = read_column(request, FIELD_Y, "y", examples->x.rows, &examples->y);
    if (!code && request->fields.at[FIELD_WEIGHT])
        code = read_column(request, FIELD_WEIGHT, "weight", examples->x.rows, &examples->weight);
    return code;
}

static int learn_examples(struct request *request, const saew_examples *examples, struct turn *turn,
                          bool predict)
{
    const size_t rows = examples->x.rows;
    double *prediction = NULL;
    if (predict) {
        prediction = wire_allocate(&request->service->reader, rows, sizeof *prediction);
        if (!prediction)
            return error_no_memory(request->error);
    }
    int code = service_admit_rows(request->service, request->entry, &examples->x, request->role,
                                  request->error);
    if (!code)
        code = model_prepare_examples(request->entry->model, examples, request->error);
    if (!code)
        code = learn(request, turn, prediction);
    if (!code && request->role != ROLE_REPLAY)
        request->entry->fed_at = request->service->now;
    if (!code && predict)
        wire_put_reals(request->reply, "prediction", prediction, rows, request->form);
    return code;
}

int handle_examples(struct request *request)
{
    saew_examples examples;
    struct turn turn;
    bool predict = false;
    int code = read_examples(request, &examples);
    if (!code)
        code = request_option_bool(request, FIELD_PREDICT, &predict);
    if (!code)
        code = read_turn(request, &turn);
    if (!code && !turn.duplicate)
        code = learn_examples(request, &examples, &turn, predict);
    if (!code)
        acknowledge(request, &turn);
    return code;
}

int handle_predict(struct request *request)
{
    saew_matrix x;
    int code = read_matrix(request, &x);
    if (code)
        return code;
    double *prediction = wire_allocate(&request->service->reader, x.rows, sizeof *prediction);
    if (!prediction)
        return error_no_memory(request->error);
    code = saew_model_predict(request->entry->model, &x, prediction, request->error);
    if (!code)
        wire_put_reals(request->reply, "prediction", prediction, x.rows, request->form);
    return code;
}
