/* A producer with a loss of its own: Huber's, which shrugs off the outliers in its labels.
 *
 *     cc producer.c $(pkg-config --cflags --libs saew-client) -lm -o producer
 *     ./producer ipc://$XDG_RUNTIME_DIR/saewd/requests robust
 */
#include <math.h>
#include <saew-client.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FEATURES = 100,
    ROWS = 5000,
};

/* Fills in a row and returns its label: 2 x[3] - x[42] and noise, but one label in 20 is wild. */
static double observe(double x[FEATURES])
{
    for (int j = 0; j < FEATURES; j++)
        x[j] = 2 * drand48() - 1;
    const double noise = drand48() < 0.05 ? 1000 * drand48() : drand48() - 0.5;
    return 2 * x[3] - x[42] + noise;
}

/* The library calls this for each row, with the row's margin at the learner's point. */
static double huber(void *context, double label, double *margin, size_t margins)
{
    (void)context, (void)margins;
    const double residual = *margin - label;
    const double slope = fmax(-1, fmin(residual, 1));
    *margin = slope;
    return slope * (residual - slope / 2);
}

static int learn_one_row(saew_client *client, saew_error *error)
{
    double x[FEATURES];
    const double y = observe(x);
    const saew_examples row = {
        .x = {.rows = 1, .columns = FEATURES, .entries = {.size = FEATURES, .value = x}}, .y = &y};
    return saew_client_learn(client, &row, NULL, huber, NULL, error);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: producer ENDPOINT MODEL\n", stderr);
        return 2;
    }
    saew_client *client = NULL;
    saew_error error;
    int code = saew_client_new(&client, argv[1], argv[2], NULL, 0, &error);
    if (!code)
        code = saew_client_create(client, NULL, 0, &error);
    for (int row = 0; !code && row < ROWS; row++)
        code = learn_one_row(client, &error);
    if (!code)
        code = saew_client_flush(client, &error);
    if (code)
        fprintf(stderr, "producer: %s\n", error.message);
    saew_client_free(client);
    return code ? 1 : 0;
}
