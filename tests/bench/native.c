#include "native.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <zmq.h>

#include "base/error.h"
#include "tests/auto/sweep.h"

/* In these benchmarks every row has `columns` entries. */
static saew_examples slice(const saew_examples *rows, size_t first, size_t most)
{
    saew_examples part = *rows;
    part.x.rows = rows->x.rows - first < most ? rows->x.rows - first : most;
    part.x.entries.size = part.x.rows * rows->x.columns;
    part.x.entries.value += first * rows->x.columns;
    if (part.x.entries.index)
        part.x.entries.index += first * rows->x.columns;
    part.y += first;
    return part;
}

/* The rows are dense, or there is just one. */
static int sum_gradients(saew_model *model, const saew_examples *rows, struct loss loss,
                         double *sum, saew_error *error)
{
    const size_t columns = rows->x.columns;
    const saew_vector at = {.size = columns, .index = rows->x.entries.index};
    saew_vector point;
    const int code = saew_model_point(model, &at, &point, error);
    memset(sum, 0, columns * sizeof *sum);
    for (size_t row = 0; !code && row < rows->x.rows; row++) {
        const double *x = rows->x.entries.value + row * columns;
        double margin = 0;
        for (size_t j = 0; j < columns; j++)
            margin += point.value[j] * x[j];
        const double slope = loss_slope(loss, margin, rows->y[row]);
        for (size_t j = 0; j < columns; j++)
            sum[j] += slope * x[j];
    }
    return code;
}

int bench_gradients(saew_model *model, const saew_examples *rows, int loss, double tau,
                    size_t batch, size_t producers, saew_error *error)
{
    if (!batch || !producers)
        return error_set(error, SAEW_INVALID, "batch and producers must be at least 1");
    const size_t columns = rows->x.columns;
    const size_t messages = (rows->x.rows + batch - 1) / batch;
    double *sum = calloc(producers * columns, sizeof *sum);
    uint64_t *version = calloc(producers, sizeof *version);
    int code = sum && version ? SAEW_OK : error_no_memory(error);
    for (size_t turn = 0; !code && turn < messages + producers; turn++) {
        const size_t producer = turn % producers;
        const saew_vector gradient = {.size = columns, .value = sum + producer * columns};
        if (turn >= producers)
            code = saew_model_gradient(model, &gradient,
                                       slice(rows, (turn - producers) * batch, batch).x.rows,
                                       version[producer], error);
        if (code || turn >= messages)
            continue;
        const saew_examples part = slice(rows, turn * batch, batch);
        version[producer] = saew_model_version(model);
        code =
            sum_gradients(model, &part, (struct loss){loss, tau}, sum + producer * columns, error);
    }
    free(sum);
    free(version);
    return code;
}

int bench_sweep(uint64_t seed)
{
    const struct outcome outcome = sweep_learn(seed);
    return outcome_is_close(&outcome) - outcome_is_wrong(&outcome);
}

int bench_record(saew_model *model, const saew_examples *rows, double *recorded, saew_error *error)
{
    int code = SAEW_OK;
    for (size_t row = 0; !code && row < rows->x.rows; row++) {
        saew_vector x = slice(rows, row, 1).x.entries;
        double *gradient = recorded + row * x.size;
        code = sum_gradients(model, (saew_examples[]){slice(rows, row, 1)},
                             (struct loss){LOSS_LOGISTIC, 0}, gradient, error);
        for (size_t i = 0; i < x.size; i++)
            gradient[i] = (float)gradient[i];
        x.value = gradient;
        if (!code)
            code = saew_model_gradient(model, &x, 1, saew_model_version(model), error);
    }
    return code;
}

int bench_examples(saew_model *model, const saew_examples *rows, saew_error *error)
{
    enum {
        BATCH = 256
    };
    int code = SAEW_OK;
    for (size_t first = 0; !code && first < rows->x.rows; first += BATCH) {
        const saew_examples part = slice(rows, first, BATCH);
        code = saew_model_examples(model, &part, NULL, error);
        if (!code && model_refit_due(model))
            code = model_refit(model, NULL, NULL, error);
    }
    if (code)
        return code;
    code = model_refit(model, NULL, NULL, error);
    return code == SAEW_INVALID ? SAEW_OK : code; /* not every model has a refit */
}

static void ftrl_learn(const struct ftrl_grid *restrict grid, struct ftrl_coordinate *restrict own,
                       const float *restrict slope, float x)
{
    for (size_t k = 0; k < FTRL_SETTINGS; k++) {
        const float gradient = slope[k] * x;
        const float root = sqrtf(own->root[k] * own->root[k] + gradient * gradient);
        own->z[k] += gradient - (root - own->root[k]) / grid->alpha[k] * own->weight[k];
        own->root[k] = root;
        const float excess = fabsf(own->z[k]) - grid->l1[k];
        const float shrunk = copysignf((excess + fabsf(excess)) / 2, -own->z[k]);
        own->weight[k] = shrunk * grid->alpha[k] / (1 + root);
    }
}

void bench_ftrl(const struct ftrl_grid *grid, struct ftrl_coordinate *coordinate,
                const saew_examples *rows, int loss, double tau)
{
    for (size_t row = 0; row < rows->x.rows; row++) {
        const saew_vector x = slice(rows, row, 1).x.entries;
        float margin[FTRL_SETTINGS] = {0};
        float slope[FTRL_SETTINGS];
        for (size_t i = 0; i < x.size; i++)
            for (size_t k = 0; k < FTRL_SETTINGS; k++)
                margin[k] += coordinate[x.index ? x.index[i] : i].weight[k] * (float)x.value[i];
        for (size_t k = 0; k < FTRL_SETTINGS; k++)
            slope[k] = (float)loss_slope((struct loss){loss, tau}, margin[k], rows->y[row]);
        for (size_t i = 0; i < x.size; i++)
            ftrl_learn(grid, &coordinate[x.index ? x.index[i] : i], slope, (float)x.value[i]);
    }
}

static void write_row(const saew_examples *row, char *line, FILE *svmlight, FILE *vw)
{
    const saew_vector *x = &row->x.entries;
    char *end = line;
    *end = '\0';
    for (size_t i = 0; i < x->size; i++)
        end += sprintf(end, " %ju:%.5g", (uintmax_t)(x->index ? x->index[i] : i), x->value[i]);
    if (svmlight)
        fprintf(svmlight, "%.7g%s\n", *row->y, line);
    if (vw)
        fprintf(vw, "%.7g |%s\n", *row->y, line);
}

int bench_write_rows(const saew_examples *rows, const char *svmlight, const char *vw)
{
    enum {
        LONGEST_ENTRY = 40
    };
    FILE *files[] = {svmlight ? fopen(svmlight, "a") : NULL, vw ? fopen(vw, "a") : NULL};
    char *line = calloc(rows->x.columns + 1, LONGEST_ENTRY);
    bool failed = !line || (svmlight && !files[0]) || (vw && !files[1]);
    for (size_t row = 0; !failed && row < rows->x.rows; row++) {
        const saew_examples one = slice(rows, row, 1);
        write_row(&one, line, files[0], files[1]);
    }
    for (size_t i = 0; i < 2; i++) {
        failed |= files[i] && ferror(files[i]);
        failed |= files[i] && fclose(files[i]);
    }
    free(line);
    return failed;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double bench_pump(const char *endpoint, const char *const *message, const size_t *size,
                  size_t count, size_t window)
{
    void *context = zmq_ctx_new();
    void *dealer = zmq_socket(context, ZMQ_DEALER);
    zmq_setsockopt(dealer, ZMQ_RCVTIMEO, &(int){60000}, sizeof(int));
    zmq_setsockopt(dealer, ZMQ_LINGER, &(int){0}, sizeof(int));
    bool ok = zmq_connect(dealer, endpoint) == 0;
    zmq_msg_t reply;
    zmq_msg_init(&reply);
    const double start = seconds();
    for (size_t sent = 0, answered = 0; ok && answered < count; answered++) {
        for (; ok && sent < count && sent - answered < window; sent++)
            ok = zmq_send(dealer, message[sent], size[sent], 0) >= 0;
        ok = ok && zmq_msg_recv(&reply, dealer, 0) >= 0;
    }
    const double elapsed = seconds() - start;
    zmq_msg_close(&reply);
    zmq_close(dealer);
    zmq_ctx_term(context);
    return ok ? elapsed : -1;
}
