/* Prints each estimate of a model, until the model is dropped.
 *
 *     cc subscriber.c $(pkg-config --cflags --libs saew-client) -o subscriber
 *     ./subscriber ipc://$XDG_RUNTIME_DIR/saewd/estimates robust
 */
#include <inttypes.h>
#include <saew-client.h>
#include <stdio.h>

/* The daemon repeats an estimate every 5 seconds, so this much silence means trouble. */
static const double timeout = 30;

static void print_estimate(const saew_reply *estimate)
{
    const saew_vector *weights = &estimate->vector;
    printf("step %" PRIu64 ":", estimate->step);
    for (size_t i = 0; i < weights->size; i++) {
        if (weights->name)
            printf(" %.*s", (int)weights->name[i].length, weights->name[i].text);
        else
            printf(" %" PRIu64, weights->index[i]);
        printf("=%.3f", weights->value[i]);
    }
    putchar('\n');
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: subscriber ENDPOINT MODEL\n", stderr);
        return 2;
    }
    saew_subscriber *subscriber = NULL;
    saew_error error;
    int code = saew_subscriber_new(&subscriber, argv[1], argv[2], NULL, 0, &error);
    while (!code) {
        const saew_reply *estimate = NULL;
        code = saew_subscriber_next(subscriber, timeout, &estimate, &error);
        if (code || estimate->dropped)
            break;
        print_estimate(estimate);
    }
    if (code)
        fprintf(stderr, "subscriber: %s\n", error.message);
    saew_subscriber_free(subscriber);
    return code ? 1 : 0;
}
