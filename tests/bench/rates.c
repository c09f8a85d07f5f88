/* The library's speed and memory, in a process of their own. It prints one JSON object a line.
 *
 *   rates dense VALUES GRADIENTS      CPU time in saew_model_gradient
 *   rates alone|layer FEATURES ROWS   CPU time in saew_model_examples, with every feature seen
 *   rates memory FEATURES gradients|examples   resident bytes a feature, as the model fills */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "measure.h"
#include "model/host.h"
#include "saew/learner.h"
#include "sparse.h"
#include "tests/support/random.h"

enum {
    WIDTH = 50,
    ROWS = 1000,
    ENTRIES = WIDTH * ROWS,
    FIRST_MEASURED = 100000, /* below this, fixed costs are most of the memory */
};

static uint64_t indices[ENTRIES];
static double values[ENTRIES];
static double labels[ROWS];
static const saew_examples BATCH = {
    {ROWS, WIDTH, NULL, {ENTRIES, values, indices, NULL}}, labels, NULL};

static double resident_bytes(void)
{
    char line[256];
    FILE *file = fopen("/proc/self/statm", "r");
    require(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtod(strchr(line, ' '), NULL) * (double)sysconf(_SC_PAGESIZE);
}

static void report(double seconds, size_t nonzeros)
{
    printf("{\"kernel\": \"%s\", \"rate\": %g}\n", model_kernel_name(), (double)nonzeros / seconds);
}

/* A row is a random stretch of one long run of normal numbers. The first five columns matter. */
static void time_dense(saew_model *model, size_t size, size_t count)
{
    enum {
        STRETCHES = 1 << 16
    };
    double *pool = calloc(size + STRETCHES, sizeof *pool);
    double *value = calloc(size + 1, sizeof *value);
    require(pool && value);
    uint64_t seed = 1;
    for (size_t i = 0; i < size + STRETCHES; i++)
        pool[i] = random_normal(&seed);
    const saew_vector gradient = {.size = size, .value = value};
    double seconds = 0;
    for (size_t step = 0; step < count; step++) {
        const double *x = pool + random_below(&seed, STRETCHES);
        const double truth = x[0] - x[1] + x[2] - x[3] + x[4];
        const double y = random_uniform(&seed) < 1 / (1 + exp(-truth));
        saew_vector point;
        require(!saew_model_point(model, &gradient, &point, &error));
        double margin = 0;
        for (size_t j = 0; j < size; j++)
            margin += point.value[j] * x[j];
        const double slope = loss_slope((struct loss){LOSS_LOGISTIC, 0}, margin, y);
        for (size_t j = 0; j < size; j++)
            value[j] = slope * x[j];
        seconds -= cpu_seconds();
        require(!saew_model_gradient(model, &gradient, 1, step, &error));
        seconds += cpu_seconds();
    }
    report(seconds, size * count);
    free(pool);
    free(value);
}

static void learn_gradient(saew_model *model, size_t row)
{
    double *x = values + row * WIDTH;
    const saew_vector gradient = {WIDTH, x, indices + row * WIDTH, NULL};
    saew_vector point;
    require(!saew_model_point(model, &gradient, &point, &error));
    double margin = 0;
    for (size_t j = 0; j < WIDTH; j++)
        margin += point.value[j] * x[j];
    const double slope = loss_slope((struct loss){LOSS_LOGISTIC, 0}, margin, labels[row]);
    for (size_t j = 0; j < WIDTH; j++)
        x[j] *= slope;
    require(!saew_model_gradient(model, &gradient, 1, saew_model_version(model), &error));
}

/* Shows the model the next batch of features, in an order unlike that of their indices. */
static void introduce(saew_model *model, size_t first, size_t features, bool as_gradients)
{
    const uint64_t prime = 2654435761U;
    for (size_t i = 0; i < ENTRIES; i++)
        indices[i] = (first + i + 1) * prime % features;
    bench_draw_values(first, ROWS, WIDTH, indices, values, labels);
    for (size_t row = 0; as_gradients && row < ROWS; row++)
        learn_gradient(model, row);
    require(as_gradients || !saew_model_examples(model, &BATCH, NULL, &error));
}

static void time_rows(saew_model *model, size_t features, size_t rows)
{
    for (size_t first = 0; first < features; first += ENTRIES)
        introduce(model, first, features, false);
    double seconds = 0;
    size_t done = 0;
    for (; done < rows; done += ROWS) {
        bench_draw_indices(done, ROWS, WIDTH, features, false, indices);
        bench_draw_values(done, ROWS, WIDTH, indices, values, labels);
        seconds -= cpu_seconds();
        require(!saew_model_examples(model, &BATCH, NULL, &error));
        seconds += cpu_seconds();
    }
    report(seconds, done * WIDTH);
}

static void measure_memory(saew_model *model, size_t features, bool as_gradients)
{
    memset(indices, 0, sizeof indices);
    memset(values, 0, sizeof values);
    const double before = resident_bytes();
    for (size_t seen = 0; seen < features;) {
        introduce(model, seen, features, as_gradients);
        seen += ENTRIES;
        if (seen >= FIRST_MEASURED)
            printf("{\"features\": %zu, \"bytes\": %g}\n", seen,
                   (resident_bytes() - before) / (double)seen);
    }
}

int main(int count, char **argument)
{
    if (count != 4) {
        fputs("usage: rates dense|alone|layer|memory SIZE COUNT|INPUT\n", stderr);
        return 2;
    }
    const size_t size = strtoul(argument[2], NULL, 10);
    const size_t repeats = strtoul(argument[3], NULL, 10);
    const saew_option options[] = {{.name = "loss", .text = "logistic"},
                                   {.name = "layer", .number = !strcmp(argument[1], "layer")}};
    saew_model *model = NULL;
    require(!saew_model_new(&model, options, 2, &error));
    if (strcmp(argument[1], "dense") == 0)
        time_dense(model, size, repeats);
    else if (strcmp(argument[1], "memory") == 0)
        measure_memory(model, size, !strcmp(argument[3], "gradients"));
    else
        time_rows(model, size, repeats);
    saew_model_free(model);
    return 0;
}
