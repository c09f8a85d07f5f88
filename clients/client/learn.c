/* Rows are gathered in an open sum. Closing it sends the oldest sum's gradient and asks for its own
 * point, so the daemon works on those while the caller makes the next rows. */
#include "learn.h"

#include <math.h>

#include "base/bounds.h"
#include "client.h"
#include "reply.h"
#include "rows.h"

enum {
    /* The rows whose point is asked for but whose gradient is not sent are about step /
     * STEPS_A_ROW_IN_FLIGHT. The learner needs some hundreds of gradients, whatever their size, and
     * moves its point about as often. They are one sum until that is full. */
    STEPS_A_ROW_IN_FLIGHT = 256,
    SUM_MOST_ROWS = 1024,
    SUM_MOST_ENTRIES = 1 << 18,
    MOST_SUMS_IN_FLIGHT = 8,
    /* A gradient's message takes at most MESSAGE_BYTES, plus COORDINATE_BYTES and the name's text
     * for each coordinate. */
    MESSAGE_BYTES = 384,
    COORDINATE_BYTES = 16,
};

static int refuse_row(size_t row, const char *what, double value, saew_error *error)
{
    return error_set(error, SAEW_INVALID, "row %zu: %.10g cannot be %s", row, value, what);
}

/* The daemon never sees the rows, and a sum would hide these. */
static int check_row(const saew_examples *examples, const saew_extras *extras, size_t row,
                     saew_error *error)
{
    const double label = examples->y[row], weight = examples->weight ? examples->weight[row] : 1;
    if (extras->classes && !(is_row_count(label + 1) && label < (double)extras->class_count))
        return refuse_row(row, "a place among the classes", label, error);
    if (!isfinite(label))
        return refuse_row(row, "a label", label, error);
    if (!(weight >= 0 && weight <= MODEL_LARGEST_VALUE))
        return refuse_row(row, "a weight", weight, error);
    if (extras->count && !is_row_count(extras->count[row]))
        return refuse_row(row, "a count", extras->count[row], error);
    if (extras->offset && !(fabs(extras->offset[row]) <= MODEL_LARGEST_VALUE))
        return refuse_row(row, "an offset", extras->offset[row], error);
    const size_t end = matrix_row_start(&examples->x, row + 1);
    for (size_t at = matrix_row_start(&examples->x, row); at < end; at++)
        if (!(fabs(examples->x.entries.value[at]) <= MODEL_LARGEST_VALUE))
            return refuse_row(row, "a feature's value", examples->x.entries.value[at], error);
    return SAEW_OK;
}

static int take_point(void *context, struct pipeline *pipeline, saew_error *error)
{
    struct sum *sum = context;
    saew_reply point;
    const int code = reply_read(&pipeline->reader, &pipeline->reply, &point, error);
    sum->step = pipeline->step;
    return code ? code : sum_take_point(sum, &point, error);
}

static int ask_point(saew_client *client, struct sum *sum, saew_error *error)
{
    struct wire_writer *writer = client_begin(client, "point");
    wire_put_coordinates(writer, &sum->at, true);
    wire_put_bool(writer, "packed", true);
    struct request_queue requests = STAILQ_HEAD_INITIALIZER(requests);
    const int code = client_end(client, &requests, 0, 0, error);
    if (code)
        return code;
    STAILQ_FIRST(&requests)->take_reply = take_point;
    STAILQ_FIRST(&requests)->context = sum;
    pipeline_add(&client->pipeline, &requests);
    sum->asked = true;
    return SAEW_OK;
}

static int send_oldest(saew_client *client, saew_error *error)
{
    struct sums *sums = &client->sums;
    struct sum *sum = STAILQ_FIRST(&sums->closed);
    int code = SAEW_OK;
    while (!code && !sum->has_point)
        code = client_wait(client, client->pipeline.queued - 1, error);
    if (code)
        return code;
    saew_gradient gradient;
    saew_classes classes;
    double loss_sum = 0;
    if (!sum_gradient(sum, &gradient, &classes, &loss_sum))
        return error_no_memory(error);
    sums->step = sum->step + sum->rows;
    sums_remove_oldest(sums);
    return client_add_gradient(client, &gradient, classes.count ? &classes : NULL, error);
}

static size_t rows_in_flight(const struct sums *sums)
{
    return sums->step / STEPS_A_ROW_IN_FLIGHT;
}

/* Asks for the point of each closed sum in turn, as gradients make room for it. */
static int ask_points(saew_client *client, saew_error *error)
{
    struct sums *sums = &client->sums;
    for (;;) {
        size_t asked = 0, rows = 0;
        struct sum *sum = STAILQ_FIRST(&sums->closed);
        for (; sum && sum->asked; sum = STAILQ_NEXT(sum, next), asked++)
            rows += sum->rows;
        if (!sum)
            return SAEW_OK;
        const bool has_room =
            !asked || (asked < MOST_SUMS_IN_FLIGHT && rows + sum->rows <= rows_in_flight(sums));
        const int code = has_room ? ask_point(client, sum, error) : send_oldest(client, error);
        if (code)
            return code;
    }
}

static bool only_waited(int code)
{
    return code == SAEW_TIMEOUT || code == SAEW_CANCELLED;
}

/* No row may be learned after one that is lost. */
static int settle(saew_client *client, int code)
{
    if (!code || only_waited(code))
        return code;
    sums_discard(&client->sums);
    pipeline_ignore_replies(&client->pipeline);
    return code;
}

int learn_flush(saew_client *client, saew_error *error)
{
    struct sums *sums = &client->sums;
    int code = client_wait(client, SIZE_MAX, error);
    if (!code && sums->open && !sums_close(sums))
        code = error_no_memory(error);
    if (!code)
        code = ask_points(client, error);
    while (!code && !STAILQ_EMPTY(&sums->closed))
        code = send_oldest(client, error);
    return settle(client, code);
}

/* The rows of one call, and how far they have been taken. */
struct intake {
    const saew_examples *examples;
    const saew_extras *extras;
    saew_loss *loss;
    void *context;
    size_t row;
};

/* Whether the open sum can take the rows up to `end`, were all their features new to it. */
static bool fits(const saew_client *client, const struct intake *intake, size_t end)
{
    const struct sum *sum = client->sums.open;
    const saew_matrix *x = &intake->examples->x;
    const size_t from = matrix_row_start(x, intake->row), to = matrix_row_start(x, end);
    size_t bytes =
        MESSAGE_BYTES + sum->features.text_size +
        COORDINATE_BYTES * (sum->features.count + to - from) * (1 + intake->extras->class_count);
    for (size_t at = from; x->entries.name && at < to; at++)
        bytes += x->entries.name[at].length;
    const size_t rows = sum->rows + end - intake->row;
    return sum->loss == intake->loss && sum->context == intake->context &&
           (sum->classes.count > 0) == (intake->extras->classes != NULL) &&
           sum->features.named == (x->entries.name != NULL) && bytes <= client->max_message &&
           sum->entries + to - from <= SUM_MOST_ENTRIES && rows <= SUM_MOST_ROWS &&
           (rows <= SUM_FEWEST_ROWS || rows <= rows_in_flight(&client->sums));
}

/* Takes the fewest rows that a sum may have, and the rest too if they are fewer than that. */
static bool take_rows(saew_client *client, struct intake *intake)
{
    struct sums *sums = &client->sums;
    const saew_matrix *x = &intake->examples->x;
    const size_t end =
        (x->rows - intake->row) / SUM_FEWEST_ROWS > 1 ? intake->row + SUM_FEWEST_ROWS : x->rows;
    bool taken = !sums->open || fits(client, intake, end) || sums_close(sums);
    if (taken && !sums->open)
        taken = sums_open(sums, intake->loss, intake->context, x->entries.name);
    while (taken && intake->row < end)
        taken = sum_add_row(sums->open, intake->examples, intake->extras, intake->row++);
    return taken;
}

int saew_client_learn(saew_client *client, const saew_examples *examples, const saew_extras *extras,
                      saew_loss *loss, void *context, saew_error *error)
{
    struct intake intake = {examples, extras ? extras : &(saew_extras){0}, loss, context, 0};
    int code = client_check_examples(examples, error);
    for (size_t row = 0; !code && row < examples->x.rows; row++)
        code = check_row(examples, intake.extras, row, error);
    if (code || (code = client_wait(client, SIZE_MAX, error)) ||
        (code = settle(client, ask_points(client, error))))
        return code;
    /* From here on the rows are taken, so a wait that only ends early is for the next call to
     * report. */
    saew_error failure = {0};
    while (intake.row < examples->x.rows && (!code || only_waited(code))) {
        if (!take_rows(client, &intake))
            code = error_no_memory(&failure);
        else if (!code)
            code = ask_points(client, &failure);
    }
    if (only_waited(code))
        client->delayed = failure;
    else if (settle(client, code))
        return error_set(error, code, "%s", failure.message);
    return SAEW_OK;
}
