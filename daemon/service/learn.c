/* The ops that feed a model or evaluate it: gradient, examples and point. */
#include <math.h>

#include "base/error.h"
#include "daemon/service/budget.h"
#include "daemon/service/checkpoint.h"
#include "daemon/service/ops.h"
#include "daemon/service/report.h"
#include "daemon/service/rows.h"
#include "daemon/service/sequence.h"

/* A packed index and a packed value. */
#define BYTES_PER_COORDINATE 12

/* The whole point must fit in max-message, which also bounds how long it holds the loop. */
static int check_whole_point(const struct request *request)
{
    struct model_status status;
    model_status(request->entry->model, &status);
    if (status.features <= config_message_limit(request->service->config) / BYTES_PER_COORDINATE)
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

static int put_class_point(struct request *request, const struct selection *selection)
{
    saew_model *model = request->entry->model;
    struct model_status status;
    model_status(model, &status);
    saew_vector point;
    saew_classes classes;
    int code = request_check_class_values(
        request, selection->all ? status.features : selection->at.size, "coordinates");
    if (!code)
        code = model_class_point(model, selection->all ? NULL : &selection->at, &point, &classes,
                                 request->error);
    if (code)
        return code;
    wire_put_integer(request->reply, "version", saew_model_version(model));
    wire_put_classes(request->reply, &classes, request->form);
    wire_put_class_vector(request->reply, &point, classes.count, request->form);
    return SAEW_OK;
}

static int put_point(struct request *request, const struct selection *selection)
{
    saew_model *model = request->entry->model;
    if (model_has_classes(model))
        return put_class_point(request, selection);
    saew_vector point;
    const int code =
        saew_model_point(model, selection->all ? NULL : &selection->at, &point, request->error);
    if (code)
        return code;
    wire_put_integer(request->reply, "version", saew_model_version(model));
    report_vector(request->reply, &point, request->form);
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
    if (!field || request_is_replay(request))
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
    bool has_classes;
    saew_classes classes;
};

static int read_class_gradient(struct request *request, struct gradient *gradient)
{
    struct wire_reader *reader = &request->service->reader;
    if (gradient->has_intercept || request->fields.at[FIELD_NEXT])
        return error_set(request->error, SAEW_INVALID, "%s: is not for a gradient with classes",
                         gradient->has_intercept ? "intercept" : "next");
    const int code = wire_read_classes(reader, &request->map, &gradient->classes, request->error);
    return code ? code
                : wire_read_class_vector(reader, &request->map, gradient->classes.count,
                                         &gradient->vector, request->error);
}

static int read_gradient(struct request *request, struct gradient *gradient)
{
    const msgpack_object *const *at = request->fields.at;
    saew_error *error = request->error;
    *gradient = (struct gradient){.count = 1, .loss_sum = NAN};
    gradient->has_intercept = at[FIELD_INTERCEPT] != NULL;
    if (wire_read_integer(at[FIELD_VERSION], "version", &gradient->version, error) ||
        request_optional_integer(request, FIELD_COUNT, &gradient->count) ||
        request_optional_real(request, FIELD_INTERCEPT, &gradient->intercept) ||
        request_optional_real(request, FIELD_LOSS_SUM, &gradient->loss_sum))
        return SAEW_INVALID;
    if (at[FIELD_LOSS_SUM] && isnan(gradient->loss_sum))
        return error_set(error, SAEW_INVALID, "loss_sum: is not a number");
    gradient->version = entry_point_version(request->entry, gradient->version);
    gradient->has_classes = at[FIELD_CLASSES] || at[FIELD_INTERCEPTS];
    if (gradient->has_classes)
        return read_class_gradient(request, gradient);
    return wire_read_vector_fields(&request->service->reader, at[FIELD_INDEX], at[FIELD_NAME],
                                   at[FIELD_VALUE], &gradient->vector, error);
}

static int learn_gradient(struct request *request, const struct gradient *gradient,
                          struct sequence *sequence, const struct selection *next)
{
    saew_model *model = request->entry->model;
    int code = gradient->has_classes
                   ? model_prepare_class_gradient(model, &gradient->vector, &gradient->classes,
                                                  gradient->count, gradient->version,
                                                  gradient->loss_sum, request->error)
                   : model_prepare_gradient(model, &gradient->vector,
                                            gradient->has_intercept ? &gradient->intercept : NULL,
                                            gradient->count, gradient->version, gradient->loss_sum,
                                            request->error);
    if (code)
        return code;
    if (request_is_replay(request))
        code = checkpoint_vet_gradient(request);
    else if (next->wanted &&
             (code = model_check_point(model, next->all ? NULL : &next->at, request->error)))
        error_wrap(request->error, code, "next");
    if (!code)
        return sequence_commit(request, sequence, gradient->count,
                               (struct input_size){1, gradient->vector.size});
    model_abandon(model);
    return code;
}

static int conclude_gradient(struct request *request)
{
    if (request->applied && !request_is_replay(request))
        checkpoint_notice_gradient(request->service, request->entry);
    sequence_acknowledge(request);
    if (!request->next.wanted)
        return SAEW_OK;
    wire_open_map(request->reply, "point");
    const int code = put_point(request, &request->next);
    wire_close(request->reply);
    return code;
}

int handle_gradient(struct request *request)
{
    struct gradient gradient;
    struct sequence sequence;
    int code = read_gradient(request, &gradient);
    if (!code)
        code = read_next(request, &request->next);
    if (!code)
        code = sequence_read(request, &sequence);
    if (!code && !request->duplicate)
        code = learn_gradient(request, &gradient, &sequence, &request->next);
    request->slice = request_learn_slice;
    request->conclude = conclude_gradient;
    return code;
}

static int read_examples(struct request *request, saew_examples *examples, saew_extras *extras)
{
    *extras = (saew_extras){0};
    *examples = (saew_examples){0};
    int code = rows_read_matrix(request, &examples->x);
    if (!code)
        code = rows_read_column(request, FIELD_Y, "y", examples->x.rows, &examples->y);
    const size_t rows = examples->x.rows;
    if (!code)
        code = rows_read_optional_column(request, FIELD_WEIGHT, "weight", rows, &examples->weight);
    if (!code)
        code = rows_read_optional_column(request, FIELD_OFFSET, "offset", rows, &extras->offset);
    if (!code)
        code = rows_read_optional_column(request, FIELD_COUNT, "count", rows, &extras->count);
    if (!code && request->fields.at[FIELD_CLASSES])
        code = wire_read_names(&request->service->reader, request->fields.at[FIELD_CLASSES],
                               "classes", &extras->classes, &extras->class_count, request->error);
    return code;
}

static int learn_examples(struct request *request, const saew_examples *examples,
                          const saew_extras *extras, struct sequence *sequence, bool predict)
{
    const size_t rows = examples->x.rows;
    request->rows = rows;
    if (predict) {
        request->prediction = wire_allocate(&request->service->reader, rows, sizeof(double));
        if (!request->prediction)
            return error_no_memory(request->error);
    }
    int code = budget_check_crosses(request, &examples->x);
    if (!code)
        code = model_prepare_examples(request->entry->model, examples, extras, request->error);
    if (!code)
        code = sequence_commit(request, sequence, rows,
                               (struct input_size){rows, examples->x.entries.size});
    if (!code && !request_is_replay(request))
        request->entry->refit.fed_at = request->service->now;
    return code;
}

static int conclude_examples(struct request *request)
{
    if (request->prediction)
        rows_put_predictions(request, request->prediction, request->rows);
    sequence_acknowledge(request);
    return SAEW_OK;
}

int handle_examples(struct request *request)
{
    saew_examples examples;
    saew_extras extras;
    struct sequence sequence;
    bool predict = false;
    int code = read_examples(request, &examples, &extras);
    if (!code)
        code = request_optional_bool(request, FIELD_PREDICT, &predict);
    if (!code)
        code = sequence_read(request, &sequence);
    if (!code && !request->duplicate)
        code = learn_examples(request, &examples, &extras, &sequence, predict);
    request->slice = request_learn_slice;
    request->conclude = conclude_examples;
    return code;
}
