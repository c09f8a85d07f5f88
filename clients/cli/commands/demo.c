/* saew demo: a producer and a subscriber at work on a problem whose answer is known. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "clients/cli/connection.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/output.h"
#include "commands.h"

enum {
    FEATURES = 500,
    SUPPORT = 5,
    /* The estimate is shown after this many rows, and each time that they have doubled. */
    FIRST_REPORT = 125,
    REPORTS = 8,
    ROWS = FIRST_REPORT << (REPORTS - 1),
    BAR_MARKS_PER_DECADE = 6,
    BAR_WIDTH = 40,
};

static const double true_weights[SUPPORT] = {1.5, -1.2, 0.9, -0.6, 0.3};

typedef struct problem {
    double seconds; /* to spend in pauses */
    unsigned short random[3];
    double truth[FEATURES];
    uint64_t indptr[FIRST_REPORT + 1];
    uint64_t index[FIRST_REPORT * FEATURES];
    double x[FIRST_REPORT * FEATURES];
    double y[FIRST_REPORT];
} problem;

static problem *problem_new(uint64_t seed)
{
    problem *made = calloc(1, sizeof *made);
    if (!made)
        return NULL;
    memcpy(made->random, &seed, sizeof made->random);
    const size_t stretch = FEATURES / SUPPORT;
    for (size_t i = 0; i < SUPPORT; i++)
        made->truth[i * stretch + (size_t)nrand48(made->random) % stretch] = true_weights[i];
    for (size_t row = 0; row <= FIRST_REPORT; row++)
        made->indptr[row] = row * FEATURES;
    for (size_t at = 0; at < (size_t)FIRST_REPORT * FEATURES; at++)
        made->index[at] = at % FEATURES;
    return made;
}

/* Features and noise are uniform between -1 and 1. */
static saew_examples draw_rows(problem *task)
{
    for (size_t row = 0; row < FIRST_REPORT; row++) {
        double *x = task->x + row * FEATURES;
        task->y[row] = 2 * erand48(task->random) - 1;
        for (size_t j = 0; j < FEATURES; j++) {
            x[j] = 2 * erand48(task->random) - 1;
            task->y[row] += x[j] * task->truth[j];
        }
    }
    const saew_vector entries = {(size_t)FIRST_REPORT * FEATURES, task->x, task->index, NULL};
    return (saew_examples){{FIRST_REPORT, 0, task->indptr, entries}, task->y, NULL};
}

static void spread(const saew_vector *estimate, double weights[FEATURES])
{
    memset(weights, 0, FEATURES * sizeof *weights);
    for (size_t i = 0; estimate->index && i < estimate->size; i++)
        if (estimate->index[i] < FEATURES)
            weights[estimate->index[i]] = estimate->value[i];
}

static void print_step(const problem *task, const saew_reply *estimate, const double *weights)
{
    double squared_error = 0;
    for (size_t j = 0; j < FEATURES; j++)
        squared_error += pow(weights[j] - task->truth[j], 2);
    char bar[BAR_WIDTH + 1] = "";
    const double marks = BAR_WIDTH + BAR_MARKS_PER_DECADE * (log10(squared_error) - 1);
    memset(bar, '#', (size_t)fmin(fmax(marks, 1), BAR_WIDTH));
    printf("%8" PRIu64 "  %9zu  %13.6f  %s\n", estimate->step, estimate->vector.size, squared_error,
           bar);
    fflush(stdout);
}

static void print_comparison(const problem *task, const double *weights)
{
    printf("\n%8s  %9s  %13s\n", "feature", "truth", "estimate");
    for (size_t j = 0; j < FEATURES; j++)
        if (task->truth[j] != 0 || weights[j] != 0)
            printf("%8zu  %9.4f  %13.4f\n", j, task->truth[j], weights[j]);
}

static double squared_loss(void *context, double label, double *margin, size_t margins)
{
    (void)context, (void)margins;
    const double residual = *margin - label;
    *margin = 2 * residual;
    return residual * residual;
}

/* Each doubling of the rows gets an equal share of the time, so the early ones can be seen. */
static int send_up_to(problem *task, saew_client *client, uint64_t step, saew_error *error)
{
    const uint64_t batches = (step - saew_client_acknowledged(client)) / FIRST_REPORT;
    const double pause = task->seconds / REPORTS / (double)batches;
    int code = SAEW_OK;
    for (uint64_t drawn = saew_client_acknowledged(client); !code && drawn < step;
         drawn += FIRST_REPORT) {
        const saew_examples rows = draw_rows(task);
        code = interrupted() ? error_set(error, SAEW_CANCELLED, "interrupted")
                             : saew_client_learn(client, &rows, NULL, squared_loss, NULL, error);
        if (!code && pause > 0 && !(code = saew_client_flush(client, error)))
            nanosleep(&(struct timespec){(time_t)pause, (long)(fmod(pause, 1) * 1e9)}, NULL);
    }
    return code ? code : saew_client_flush(client, error);
}

static int await_step(saew_subscriber *subscriber, const saew_client *client,
                      const saew_reply **estimate, saew_error *error)
{
    int code = SAEW_OK;
    do
        code = saew_subscriber_next(subscriber, client->pipeline.timeout, estimate, error);
    while (!code && (*estimate)->step < saew_client_acknowledged(client));
    return code;
}

static int play(problem *task, saew_client *client, saew_subscriber *subscriber, saew_error *error)
{
    printf("Of %d features, %d decide a noisy label. A producer sends gradients to the\n"
           "model %s, which is told nothing else. A subscriber sees:\n\n%8s  %9s  %13s\n",
           FEATURES, SUPPORT, client->model, "examples", "non-zeros", "squared error");
    double weights[FEATURES];
    int code = SAEW_OK;
    for (uint64_t report = FIRST_REPORT; !code && report <= ROWS; report *= 2) {
        const saew_reply *estimate = NULL;
        code = send_up_to(task, client, report, error);
        if (code || (code = await_step(subscriber, client, &estimate, error)))
            break;
        spread(&estimate->vector, weights);
        print_step(task, estimate, weights);
    }
    if (!code)
        print_comparison(task, weights);
    return code;
}

/* The model is named after the client's random producer name, so it is nobody else's. */
static int open_own_model(saew_client **client, const arguments *given, saew_error *error)
{
    const int code = open_client(client, given, NULL, error);
    if (code)
        return code;
    char *name = NULL;
    if (asprintf(&name, "demo-%s", (*client)->producer) < 0)
        return error_no_memory(error);
    (*client)->model = name;
    return saew_client_create(*client, NULL, 0, error);
}

static int run(const arguments *given, saew_error *error)
{
    saew_client *client = NULL;
    saew_subscriber *subscriber = NULL;
    problem *task = problem_new(argument_count(given, "seed", 1));
    if (!task)
        return error_no_memory(error);
    task->seconds = (double)argument_count(given, "seconds", 0);
    int code = open_own_model(&client, given, error);
    if (!code) {
        interrupts_catch();
        code = open_subscriber(&subscriber, given, client->model, error);
        if (!code)
            code = play(task, client, subscriber, error);
        interrupts_settle();
        saew_error failure;
        if (saew_client_drop(client, &failure))
            note("the model %s is left behind: %s", client->model, failure.message);
    }
    saew_subscriber_free(subscriber);
    saew_client_free(client);
    free(task);
    return code;
}

static const option_spec options[] = {
    {"seed", OPTION_COUNT, "N", "which problem to generate (default: 1)"},
    {"seconds", OPTION_COUNT, "N", "take this much longer, to be watched on the live page"},
    {0},
};

const command demo_command = {
    .name = "demo",
    .summary = "watch the daemon find 5 features among 500",
    .operands = "",
    .description = "Streams the gradients of a generated sparse problem to a running daemon, and "
                   "shows a subscriber's estimate closing on the truth. It takes a few seconds, in "
                   "a model of its own, which it then drops.",
    .example = "saewd &\nsaew demo",
    .options = {options, publish_options, daemon_options},
    .run = run,
};
