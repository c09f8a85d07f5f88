/* Rows are gathered in sums. A closed sum waits for room in flight, has its point asked for, and
 * leaves as a gradient when a later one needs the room. So which messages are sent depends only on
 * the rows. The daemon works on them while the caller makes the next rows. */
#include "learn.h"

#include <math.h>

#include "base/bounds.h"
#include "client.h"
#include "reply.h"
#include "rows.h"

enum {
    /* A sum has step / STEPS_A_SUMMED_ROW rows. The learner needs some hundreds of gradients,
     * whatever their size, and moves its point about as often. */
    STEPS_A_SUMMED_ROW = 256,
    SUM_MOST_ROWS = 512,
    SUM_MOST_ENTRIES = 1 << 17,
    /* Lag slows a young learner, and one that follows a drift. It saves time only where a sum is
     * much work for the daemon. Each fourfold step puts one more such sum in flight. */
    FIRST_STEP_WITH_LAG = 1 << 15,
    FEWEST_FEATURES_WITH_LAG = 1024,
    MOST_IN_FLIGHT = 8,
    /* The end of a session holds the daemon up for many sums, and so many may wait meanwhile. */
    BACKLOG_SUMS = 64,
    BACKLOG_ENTRIES = 1 << 19,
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
    sums_remove_oldest(sums);
    return client_add_gradient(client, &gradient, classes.count ? &classes : NULL, error);
}

static size_t allowed_in_flight(const struct sum *sum)
{
    size_t count = 1;
    for (uint64_t step = sum->at.size < FEWEST_FEATURES_WITH_LAG ? 0 : sum->step;
         step >= FIRST_STEP_WITH_LAG && count < MOST_IN_FLIGHT; step /= 4)
        count++;
    return count;
}

/* Asks for the point of each closed sum in turn, as gradients make room for it. Unless it is to
 * finish, it waits for the daemon only if the backlog is full. */
static int ask_points(saew_client *client, bool finish, saew_error *error)
{
    const struct sums *sums = &client->sums;
    for (int code = SAEW_OK;;) {
        size_t asked = 0;
        struct sum *oldest = STAILQ_FIRST(&sums->closed), *sum = oldest;
        for (; sum && sum->asked; sum = STAILQ_NEXT(sum, next))
            asked++;
        if (code || !sum)
            return code;
        if (asked < allowed_in_flight(sum)) {
            code = ask_point(client, sum, error);
            continue;
        }
        const bool must = finish || sums->count > BACKLOG_SUMS || sums->entries > BACKLOG_ENTRIES;
        if ((code = client_poll(client, error)) || !(must || oldest->has_point))
            return code;
        code = send_oldest(client, error);
    }
}

static int find_step(saew_client *client, saew_error *error)
{
    client_begin(client, "status");
    const int code = client_ask(client, error);
    return code ? code
                : wire_read_integer(wire_find(&client->pipeline.reply, "step"), "step",
                                    &client->sums.step, error);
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
        code = ask_points(client, true, error);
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
           (rows <= SUM_FEWEST_ROWS || rows <= client->sums.step / STEPS_A_SUMMED_ROW);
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
    if (!code)
        code = client->sums.step || client->sums.open ? client_wait(client, SIZE_MAX, error)
                                                      : find_step(client, error);
    if (code || (code = settle(client, ask_points(client, false, error))))
        return code;
    /* From here on the rows are taken, so a wait that only ends early is for the next call to
     * report. */
    saew_error failure = {0};
    while (intake.row < examples->x.rows && (!code || only_waited(code))) {
        const size_t closed = client->sums.count;
        if (!take_rows(client, &intake))
            code = error_no_memory(&failure);
        else if (!code && client->sums.count > closed)
            code = ask_points(client, false, &failure);
    }
    if (only_waited(code))
        client->delayed = failure;
    else if (settle(client, code))
        return error_set(error, code, "%s", failure.message);
    return SAEW_OK;
}
