/* The requests that carry rows or gradients. Rows are cut into batches. What teaches a model is
 * numbered, and not waited for. */
#include <stdlib.h>

#include "client.h"
#include "reply.h"
#include "rows.h"

enum {
    /* Larger messages are no faster, and keep the daemon from its other clients for longer. */
    BATCH_ENTRIES = 65536,
};

/* 32-bit floats if they hold every value exactly, and otherwise 64-bit ones. */
static enum wire_form shortest_form(const double *values, size_t size)
{
    for (size_t i = 0; values && i < size; i++)
        if ((double)(float)values[i] != values[i])
            return WIRE_F64;
    return WIRE_F32;
}

static struct wire_writer *begin_numbered(saew_client *client, const char *op, uint64_t seq)
{
    struct wire_writer *writer = client_begin(client, op);
    wire_put_string(writer, "producer", client->producer);
    wire_put_integer(writer, "seq", seq);
    if (client->lasting)
        wire_put_bool(writer, "lasting", true);
    if (client->refill)
        wire_put_integer(writer, "refill", client->refill);
    return writer;
}

/* If the pipeline is full, waits until it is half empty, so that replies are read many at a time.
 */
static int make_room(saew_client *client, saew_error *error)
{
    const struct pipeline *pipeline = &client->pipeline;
    return client_wait(client, pipeline->queued < pipeline->depth ? SIZE_MAX : pipeline->depth / 2,
                       error);
}

int saew_client_gradient(saew_client *client, const saew_gradient *gradient, saew_error *error)
{
    const int code = make_room(client, error);
    return code ? code : client_add_gradient(client, gradient, NULL, error);
}

int client_add_gradient(saew_client *client, const saew_gradient *gradient,
                        const saew_classes *classes, saew_error *error)
{
    const saew_vector *vector = &gradient->vector;
    const uint64_t count = gradient->count ? gradient->count : 1;
    struct wire_writer *writer = begin_numbered(client, "gradient", client->last_seq + 1);
    wire_put_integer(writer, "version", gradient->version);
    const size_t outputs = classes ? classes->count : 1;
    wire_put_class_vector(writer, vector, outputs,
                          shortest_form(vector->value, outputs * vector->size));
    if (classes)
        wire_put_classes(writer, classes, WIRE_F64);
    if (count > 1)
        wire_put_integer(writer, "count", count);
    if (gradient->intercept)
        wire_put_real(writer, "intercept", *gradient->intercept);
    if (gradient->loss_sum)
        wire_put_real(writer, "loss_sum", *gradient->loss_sum);
    struct request_queue requests = STAILQ_HEAD_INITIALIZER(requests);
    const int code = client_end(client, &requests, client->last_seq + 1, count, error);
    if (code)
        return code;
    client->last_seq++;
    pipeline_add(&client->pipeline, &requests);
    return SAEW_OK;
}

static int check_matrix(const saew_matrix *x, saew_error *error)
{
    if (x->entries.size && !x->entries.value)
        return error_set(error, SAEW_INVALID, "x: has no values");
    for (size_t row = 0; row < x->rows; row++)
        if (matrix_row_start(x, row) > matrix_row_start(x, row + 1))
            return error_set(error, SAEW_INVALID, "indptr: falls at row %zu", row);
    if (x->rows && matrix_row_start(x, x->rows) > x->entries.size)
        return error_set(error, SAEW_INVALID, "x: the rows need %zu entries, but there are %zu",
                         matrix_row_start(x, x->rows), x->entries.size);
    return SAEW_OK;
}

int client_check_examples(const saew_examples *examples, saew_error *error)
{
    if (examples->x.rows && !examples->y)
        return error_set(error, SAEW_INVALID, "examples need y");
    return check_matrix(&examples->x, error);
}

/* What one of the ops that take rows is to send. Labels are rows with no values. */
struct outgoing {
    const char *op;
    saew_examples examples;
    saew_extras extras;
    bool only_labels;
    const saew_name *row_id;
    const double *time;
    /* If set, the call waits for the replies, and this reads each. */
    int (*take_reply)(void *context, struct pipeline *pipeline, saew_error *error);
    void *context;
};

/* `batch` has the rows from `first` on. With a `seq` of 0, the request is not numbered. */
static int write_rows(saew_client *client, const struct outgoing *all, const saew_examples *batch,
                      size_t first, uint64_t seq, struct request_queue *requests, saew_error *error)
{
    const saew_matrix *x = &batch->x;
    const saew_extras extras = extras_from(all->extras, first);
    struct wire_writer *writer =
        seq ? begin_numbered(client, all->op, seq) : client_begin(client, all->op);
    if (!all->only_labels)
        wire_put_matrix(writer, "x", x, shortest_form(x->entries.value, x->entries.size));
    if (batch->y)
        wire_put_reals(writer, "y", batch->y, x->rows, shortest_form(batch->y, x->rows));
    else
        wire_put_bool(writer, "packed", true);
    if (batch->weight)
        wire_put_reals(writer, "weight", batch->weight, x->rows, WIRE_F64);
    if (extras.classes)
        wire_put_names(writer, "classes", extras.classes, extras.class_count);
    if (extras.offset)
        wire_put_reals(writer, "offset", extras.offset, x->rows, WIRE_F64);
    if (extras.count)
        wire_put_reals(writer, "count", extras.count, x->rows,
                       shortest_form(extras.count, x->rows));
    if (all->row_id)
        wire_put_names(writer, "row_id", all->row_id + first, x->rows);
    if (all->time)
        wire_put_reals(writer, "time", all->time + first, x->rows, WIRE_F64);
    return client_end(client, requests, seq, x->rows, error);
}

static size_t rows_in_batch(const saew_matrix *x, size_t first, size_t most)
{
    size_t rows = 1;
    while (rows < most && first + rows < x->rows &&
           matrix_row_start(x, first + rows + 1) - matrix_row_start(x, first) <= BATCH_ENTRIES)
        rows++;
    return rows;
}

/* `*seq` is the last number used, before and after. With no `seq`, the rows are to be predicted. */
static int write_batches(saew_client *client, const struct outgoing *all,
                         struct request_queue *requests, uint64_t *seq, saew_error *error)
{
    const saew_examples *examples = &all->examples;
    size_t most = examples->x.rows < client->batch ? examples->x.rows : client->batch;
    uint64_t *indptr = calloc(most + 1, sizeof *indptr);
    int code = indptr ? SAEW_OK : error_no_memory(error);
    for (size_t first = 0; !code && first < examples->x.rows;) {
        const size_t rows = rows_in_batch(&examples->x, first, most);
        const saew_examples batch = rows_slice(examples, first, rows, indptr);
        code = write_rows(client, all, &batch, first, seq ? *seq + 1 : 0, requests, error);
        if (code == SAEW_LIMIT && rows > 1) {
            most = rows / 2;
            code = SAEW_OK;
        } else if (!code) {
            if (seq)
                ++*seq;
            first += rows;
        }
    }
    free(indptr);
    return code;
}

static int send_rows(saew_client *client, const struct outgoing *all, saew_error *error)
{
    int code = make_room(client, error);
    struct request_queue requests = STAILQ_HEAD_INITIALIZER(requests);
    uint64_t seq = client->last_seq;
    if (!code)
        code = write_batches(client, all, &requests, &seq, error);
    if (code) {
        requests_free(&requests);
        return code;
    }
    for (struct request *at = STAILQ_FIRST(&requests); at; at = STAILQ_NEXT(at, next)) {
        at->take_reply = all->take_reply;
        at->context = all->context;
    }
    client->last_seq = seq;
    pipeline_add(&client->pipeline, &requests);
    if (all->take_reply) {
        code = client_wait(client, 0, error);
        pipeline_ignore_replies(&client->pipeline);
        return code;
    }
    saew_error failure;
    code = client_wait(client, client->pipeline.depth, &failure);
    if (code && !client->pipeline.queued)
        return error_set(error, code, "%s", failure.message);
    /* The rows are taken, so a wait that only ended early is for the next call to report. */
    if (code)
        client->delayed = failure;
    return SAEW_OK;
}

int saew_client_examples(saew_client *client, const saew_examples *examples, saew_error *error)
{
    return saew_client_examples_with(client, examples, NULL, error);
}

int saew_client_examples_with(saew_client *client, const saew_examples *examples,
                              const saew_extras *extras, saew_error *error)
{
    const struct outgoing all = {"examples", *examples,
                                 .extras = extras ? *extras : (saew_extras){0}};
    const int code = client_check_examples(examples, error);
    return code ? code : send_rows(client, &all, error);
}

/* The room that is left for the predictions of observed rows. */
struct served {
    double *next;
    size_t left;
};

static int take_served(void *context, struct pipeline *pipeline, saew_error *error)
{
    struct served *served = context;
    saew_reply reply;
    const int code = reply_read(&pipeline->reader, &pipeline->reply, &reply, error);
    if (code)
        return code;
    if (!reply.vector.size || reply.vector.size > served->left)
        return error_set(error, SAEW_MALFORMED, "the daemon sent the wrong number of predictions");
    served->next = mempcpy(served->next, reply.vector.value, reply.vector.size * sizeof(double));
    served->left -= reply.vector.size;
    return SAEW_OK;
}

int saew_client_observe(saew_client *client, const saew_observed *rows, const saew_reply **reply,
                        saew_error *error)
{
    if (reply)
        *reply = &client->reply;
    if (rows->x.rows && !rows->row_id)
        return error_set(error, SAEW_INVALID, "observed rows need row_id");
    if (check_matrix(&rows->x, error))
        return SAEW_INVALID;
    struct served served = {reply ? calloc(rows->x.rows + 1, sizeof(double)) : NULL, rows->x.rows};
    double *const predictions = served.next;
    if (reply && !predictions)
        return error_no_memory(error);
    const struct outgoing all = {"observe",
                                 {rows->x, NULL, rows->weight},
                                 {.offset = rows->offset, .count = rows->count},
                                 .row_id = rows->row_id,
                                 .time = rows->time,
                                 .take_reply = reply ? take_served : NULL,
                                 .context = &served};
    const int code = send_rows(client, &all, error);
    free(client->predictions);
    client->predictions = predictions;
    client->reply = (saew_reply){.vector = {rows->x.rows - served.left, predictions, NULL, NULL}};
    return code;
}

/* The reply to a message that was sent twice does not say. */
static int take_matched(void *context, struct pipeline *pipeline, saew_error *error)
{
    const msgpack_object *field = wire_find(&pipeline->reply, "matched");
    uint64_t matched = 0;
    const int code = field ? wire_read_integer(field, "matched", &matched, error) : SAEW_OK;
    *(uint64_t *)context += matched;
    return code;
}

int saew_client_label(saew_client *client, const saew_labels *labels, uint64_t *matched,
                      saew_error *error)
{
    if (matched)
        *matched = 0;
    if (labels->count && !(labels->row_id && labels->y))
        return error_set(error, SAEW_INVALID, "labels need row_id and y");
    const struct outgoing all = {"label",
                                 {.x.rows = labels->count, .y = labels->y},
                                 .only_labels = true,
                                 .row_id = labels->row_id,
                                 .time = labels->time,
                                 .take_reply = matched ? take_matched : NULL,
                                 .context = matched};
    return send_rows(client, &all, error);
}

/* Puts a reply's probabilities after those of `done` rows, which had `*classes`. If the model has
 * gained classes since then, those rows give them 0. */
static bool join_probabilities(saew_client *client, size_t all_rows, size_t done, size_t *classes)
{
    const saew_reply *reply = &client->reply;
    const size_t width = reply->classes.count;
    if (width != *classes) {
        double *wider = calloc(all_rows, width * sizeof *wider);
        if (!wider)
            return false;
        for (size_t row = 0; *classes && row < done; row++)
            memcpy(wider + row * width, client->probabilities + row * *classes,
                   *classes * sizeof *wider);
        free(client->probabilities);
        client->probabilities = wider;
        *classes = width;
    }
    if (width)
        memcpy(client->probabilities + done * width, reply->probabilities,
               reply->vector.size * width * sizeof(double));
    return true;
}

/* Sends the first of `requests`, and puts its predictions after the `*done` that are there. */
static int predict_batch(saew_client *client, struct request_queue *requests, size_t all_rows,
                         size_t *done, size_t *classes, saew_error *error)
{
    struct pipeline *pipeline = &client->pipeline;
    struct request_queue one = STAILQ_HEAD_INITIALIZER(one);
    struct request *request = STAILQ_FIRST(requests);
    const size_t rows = request->examples;
    STAILQ_REMOVE_HEAD(requests, next);
    STAILQ_INSERT_TAIL(&one, request, next);
    pipeline_add(pipeline, &one);
    int code = client_wait(client, 0, error);
    if (!code)
        code = reply_read(&pipeline->reader, &pipeline->reply, &client->reply, error);
    if (code)
        return code;
    if (client->reply.vector.size != rows || client->reply.classes.count < *classes)
        return error_set(error, SAEW_MALFORMED, "the daemon sent the wrong number of predictions");
    if (!join_probabilities(client, all_rows, *done, classes))
        return error_no_memory(error);
    memcpy(client->predictions + *done, client->reply.vector.value, rows * sizeof(double));
    *done += rows;
    return SAEW_OK;
}

int saew_client_predict(saew_client *client, const saew_matrix *x, const saew_reply **reply,
                        saew_error *error)
{
    return saew_client_predict_with(client, x, NULL, reply, error);
}

int saew_client_predict_with(saew_client *client, const saew_matrix *x, const double *offset,
                             const saew_reply **reply, saew_error *error)
{
    *reply = &client->reply;
    struct request_queue requests = STAILQ_HEAD_INITIALIZER(requests);
    int code = check_matrix(x, error);
    if (!code)
        code = client_wait(client, SIZE_MAX, error);
    if (!code)
        code =
            write_batches(client, &(struct outgoing){"predict", {.x = *x}, .extras.offset = offset},
                          &requests, NULL, error);
    free(client->predictions);
    client->predictions = calloc(x->rows + 1, sizeof *client->predictions);
    if (!code && !client->predictions)
        code = error_no_memory(error);
    size_t done = 0, classes = 0;
    while (!code && !STAILQ_EMPTY(&requests))
        code = predict_batch(client, &requests, x->rows, &done, &classes, error);
    requests_free(&requests);
    client->reply.vector = (saew_vector){.size = done, .value = client->predictions};
    client->reply.probabilities = classes ? client->probabilities : NULL;
    client->reply.classes.count = code ? 0 : classes;
    return code;
}
