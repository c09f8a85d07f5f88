/* What each stage of learning costs, beside the least that any online learner must do. It prints
 * one JSON object, with nanoseconds of CPU time for one non-zero.
 *
 *   costs FILE [TARGET CATEGORICAL]   logistic rows; the others are --target and --categorical */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/map.h"
#include "clients/read/reader.h"
#include "measure.h"
#include "model/host.h"

struct batch {
    struct row_builder rows;
    saew_examples examples;
    uint32_t *slot;
};

static struct block batches;
static size_t batch_count, nonzeros;

static struct batch *batch_at(size_t k)
{
    return (struct batch *)batches.bytes + k;
}

static double read_all(const char *path, const char *target, const char *categorical)
{
    const struct reader_options options = {
        .loss = "logistic", .target = target, .categorical = categorical};
    struct reader *reader = NULL;
    struct reader_batch read;
    double seconds = -cpu_seconds();
    require(!reader_open(&reader, path, &options, &error));
    while (require(!reader_next(reader, &read, &error)), read.examples.x.rows) {
        seconds += cpu_seconds();
        require(block_reserve(&batches, batch_count + 1, sizeof(struct batch)));
        struct batch *kept = batch_at(batch_count++);
        require(row_builder_append(&kept->rows, &read.examples, NULL, 0, read.examples.x.rows));
        kept->examples = row_builder_examples(&kept->rows);
        require((kept->slot = malloc((kept->rows.entries + 1) * sizeof *kept->slot)));
        memset(kept->slot, UINT8_MAX, kept->rows.entries * sizeof *kept->slot);
        nonzeros += kept->rows.entries;
        seconds -= cpu_seconds();
    }
    reader_close(reader);
    return seconds + cpu_seconds();
}

static double look_up(size_t *features)
{
    struct map map;
    map_init(&map);
    const double start = cpu_seconds();
    for (size_t k = 0; k < batch_count; k++) {
        const saew_vector *keys = &batch_at(k)->examples.x.entries;
        require(map_add(&map, keys, batch_at(k)->slot, SIZE_MAX) == keys->size);
    }
    *features = map.count;
    const double seconds = cpu_seconds() - start;
    map_free(&map);
    return seconds;
}

/* FTRL-Proximal (McMahan et al., 2013) with beta = 1 and no penalty. It gives the mean squared
 * error of its probabilities, so that the work cannot be optimised away. */
static double bare_ftrl(size_t features, double *squared_error)
{
    const float rate = 0.1F;
    struct {
        float z, root, weight;
    } *state = calloc(features + 1, sizeof *state);
    require(state);
    double squares = 0, rows = 0;
    const double start = cpu_seconds();
    for (size_t k = 0; k < batch_count; k++) {
        const saew_matrix x = batch_at(k)->examples.x;
        const uint32_t *slot = batch_at(k)->slot;
        for (size_t row = 0; row < x.rows; row++) {
            float margin = 0;
            for (size_t at = x.indptr[row]; at < x.indptr[row + 1]; at++)
                margin += state[slot[at]].weight * (float)x.entries.value[at];
            const float slope = 1 / (1 + expf(-margin)) - (float)(batch_at(k)->examples.y[row] > 0);
            squares += slope * slope;
            for (size_t at = x.indptr[row]; at < x.indptr[row + 1]; at++) {
                const float gradient = slope * (float)x.entries.value[at];
                const float before = state[slot[at]].root;
                const float root = sqrtf(before * before + gradient * gradient);
                state[slot[at]].z += gradient - (root - before) / rate * state[slot[at]].weight;
                state[slot[at]].root = root;
                state[slot[at]].weight = -state[slot[at]].z * rate / (1 + root);
            }
        }
        rows += (double)x.rows;
    }
    const double seconds = cpu_seconds() - start;
    *squared_error = squares / rows;
    free(state);
    return seconds;
}

struct learning {
    double steps, refits;
};

/* Refits run when a daemon would find them due. */
static struct learning learn_all(bool layer)
{
    const saew_option options[] = {{.name = "loss", .text = "logistic"},
                                   {.name = "layer", .number = layer}};
    saew_model *model = NULL;
    require(!saew_model_new(&model, options, 2, &error));
    struct learning took = {0};
    for (size_t k = 0; k < batch_count; k++) {
        require(!model_prepare_examples(model, &batch_at(k)->examples, NULL, &error));
        const double start = cpu_seconds();
        model_commit(model, NULL);
        const double learned = cpu_seconds();
        require(!model_refit_due(model) || !model_refit(model, NULL, NULL, &error));
        took.steps += learned - start;
        took.refits += cpu_seconds() - learned;
    }
    saew_model_free(model);
    return took;
}

int main(int count, char **argument)
{
    if (count != 2 && count != 4) {
        fputs("usage: costs FILE [TARGET CATEGORICAL]\n", stderr);
        return 2;
    }
    size_t features = 0;
    double squared_error = 0;
    const double reading = read_all(argument[1], argument[2], count > 2 ? argument[3] : NULL);
    const double looking = look_up(&features);
    const double floor = bare_ftrl(features, &squared_error);
    const struct learning alone = learn_all(false), all = learn_all(true);
    const double unit = 1e9 / (double)nonzeros;
    printf("{\"floor\": %g, \"reading\": %g, \"look-up\": %g, \"saew\": %g, \"ensemble\": %g, "
           "\"refits\": %g, \"floor's squared error\": %g}\n",
           unit * floor, unit * reading, unit * looking, unit * alone.steps,
           unit * (all.steps - alone.steps), unit * all.refits, squared_error);
    for (size_t k = 0; k < batch_count; k++) {
        row_builder_free(&batch_at(k)->rows);
        free(batch_at(k)->slot);
    }
    block_free(&batches);
    return 0;
}
