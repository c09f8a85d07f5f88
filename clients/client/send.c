/* The requests that teach a model: numbered, cut into batches, and not waited for. */
#include <stdlib.h>

#include "client.h"
#include "rows.h"

enum {
    /* Larger messages are no faster, and keep the daemon from its other clients for longer. */
    BATCH_ENTRIES = 65536,
};

/* Half the bytes, whenever that changes no value. */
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
    return writer;
}

/* A full pipeline is left to half empty, so that replies are read many at a time. */
static int make_room(saew_client *client, saew_error *error)
{
    const struct pipeline *pipeline = &client->pipeline;
    return client_wait(client, pipeline->queued < pipeline->depth ? SIZE_MAX : pipeline->depth / 2,
                       error);
}

int saew_client_gradient(saew_client *client, const saew_gradient *gradient, saew_error *error)
{
    int code = make_room(client, error);
    if (code)
        return code;
    const saew_vector *vector = &gradient->vector;
    const uint64_t count = gradient->count ? gradient->count : 1;
    struct wire_writer *writer = begin_numbered(client, "gradient", client->last_seq + 1);
    wire_put_integer(writer, "version", gradient->version);
    wire_put_vector(writer, vector, shortest_form(vector->value, vector->size));
    if (count > 1)
        wire_put_integer(writer, "count", count);
    if (gradient->intercept)
        wire_put_real(writer, "intercept", *gradient->intercept);
    if (gradient->loss_sum)
        wire_put_real(writer, "loss_sum", *gradient->loss_sum);
    struct request_queue requests = STAILQ_HEAD_INITIALIZER(requests);
    code = client_end(client, &requests, client->last_seq + 1, count, error);
    if (code)
        return code;
    client->last_seq++;
    pipeline_add(&client->pipeline, &requests);
    return SAEW_OK;
}

static int check_shape(const saew_matrix *x, saew_error *error)
{
    for (size_t row = 0; row < x->rows; row++)
        if (row_start(x, row) > row_start(x, row + 1))
            return error_set(error, SAEW_INVALID, "indptr: falls at row %zu", row);
    if (x->rows && row_start(x, x->rows) > x->entries.size)
        return error_set(error, SAEW_INVALID, "x: the rows need %zu entries, but there are %zu",
                         row_start(x, x->rows), x->entries.size);
    return SAEW_OK;
}

static void put_rows(struct wire_writer *writer, const saew_examples *batch)
{
    const saew_matrix *x = &batch->x;
    wire_put_matrix(writer, "x", x, shortest_form(x->entries.value, x->entries.size));
    wire_put_reals(writer, "y", batch->y, x->rows, shortest_form(batch->y, x->rows));
    if (batch->weight)
        wire_put_reals(writer, "weight", batch->weight, x->rows, WIRE_F64);
}

static size_t rows_in_batch(const saew_matrix *x, size_t first, size_t most)
{
    size_t rows = 1;
    while (rows < most && first + rows < x->rows &&
           row_start(x, first + rows + 1) - row_start(x, first) <= BATCH_ENTRIES)
        rows++;
    return rows;
}

/* `*seq` is the last number used, before and after. */
static int write_batches(saew_client *client, const saew_examples *examples,
                         struct request_queue *requests, uint64_t *seq, saew_error *error)
{
    size_t most = examples->x.rows < client->batch ? examples->x.rows : client->batch;
    uint64_t *indptr = calloc(most + 1, sizeof *indptr);
    int code = indptr ? SAEW_OK : error_no_memory(error);
    for (size_t first = 0; !code && first < examples->x.rows;) {
        const size_t rows = rows_in_batch(&examples->x, first, most);
        const saew_examples batch = rows_slice(examples, first, rows, indptr);
        put_rows(begin_numbered(client, "examples", *seq + 1), &batch);
        code = client_end(client, requests, *seq + 1, rows, error);
        if (code == SAEW_LIMIT && rows > 1) {
            most = rows / 2;
            code = SAEW_OK;
        } else if (!code) {
            ++*seq;
            first += rows;
        }
    }
    free(indptr);
    return code;
}

int saew_client_examples(saew_client *client, const saew_examples *examples, saew_error *error)
{
    if ((examples->x.rows && !examples->y) ||
        (examples->x.entries.size && !examples->x.entries.value))
        return error_set(error, SAEW_INVALID, "examples need both y and the values of x");
    int code = check_shape(&examples->x, error);
    if (!code)
        code = make_room(client, error);
    struct request_queue requests = STAILQ_HEAD_INITIALIZER(requests);
    uint64_t seq = client->last_seq;
    if (!code)
        code = write_batches(client, examples, &requests, &seq, error);
    if (code) {
        requests_free(&requests);
        return code;
    }
    client->last_seq = seq;
    pipeline_add(&client->pipeline, &requests);
    saew_error failure;
    code = client_wait(client, client->pipeline.depth, &failure);
    if (code && !client->pipeline.queued)
        return error_set(error, code, "%s", failure.message);
    /* The rows are taken, so a wait that only ended early is for the next call to report. */
    if (code)
        client->delayed = failure;
    return SAEW_OK;
}
