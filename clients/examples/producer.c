/* A producer with a loss of its own: Huber's, which shrugs off the outliers in its labels.
 *
 *     cc producer.c $(pkg-config --cflags --libs saew-client) -lm -o producer
 *     ./producer tcp://127.0.0.1:7617 robust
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

static int learn_one_row(saew_client *client, saew_error *error)
{
    double x[FEATURES];
    const double y = observe(x);
    const saew_vector row = {.size = FEATURES, .value = x};

    /* The gradient is taken at the point, never at the estimate. */
    const saew_reply *point = NULL;
    const int code = saew_client_point(client, &row, &point, error);
    if (code)
        return code;
    double residual = -y;
    for (int j = 0; j < FEATURES; j++)
        residual += point->vector.value[j] * x[j];

    const double slope = fmax(-1, fmin(residual, 1));
    for (int j = 0; j < FEATURES; j++)
        x[j] *= slope;
    const saew_gradient gradient = {.vector = row, .version = point->version};
    return saew_client_gradient(client, &gradient, error);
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
