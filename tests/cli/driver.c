/* Lets a test call libsaew-client one line at a time: driver ENDPOINT MODEL [OPTION NUMBER]...
 *
 * A line is a word and a number. The answer is the code, the examples acknowledged and the error's
 * message or the call's result. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clients/client/saew-client.h"

enum {
    MOST_ROWS = 4096,
    COLUMNS = 3,
    MOST_OPTIONS = 8,
};

static double values[MOST_ROWS * COLUMNS];
static double labels[MOST_ROWS];

static void fill_rows(void)
{
    for (size_t i = 0; i < MOST_ROWS * COLUMNS; i++)
        values[i] = drand48() - 0.5;
    for (size_t row = 0; row < MOST_ROWS; row++)
        labels[row] = 2 * values[row * COLUMNS + 1];
}

static saew_examples dense_rows(size_t rows)
{
    return (saew_examples){.x = {rows, COLUMNS, NULL, {.size = rows * COLUMNS, .value = values}},
                           .y = labels};
}

static int send_gradients(saew_client *client, size_t count, size_t size, saew_error *error)
{
    const saew_reply *point = NULL;
    int code = saew_client_point(client, NULL, &point, error);
    const saew_gradient gradient = {.vector = {.size = size, .value = values},
                                    .version = code ? 0 : point->version};
    for (size_t i = 0; !code && i < count; i++)
        code = saew_client_gradient(client, &gradient, error);
    return code;
}

static int ask(saew_client *client, const char *word, saew_error *error)
{
    const saew_examples first = dense_rows(1);
    const saew_reply *reply = NULL;
    const int code = strcmp(word, "predict") != 0
                         ? saew_client_estimate(client, &reply, error)
                         : saew_client_predict(client, &first.x, &reply, error);
    if (!code)
        snprintf(error->message, sizeof error->message, "%g %g",
                 reply->vector.size ? reply->vector.value[0] : NAN, labels[0]);
    return code;
}

/* Teaches that the class is the sign of the second column, and predicts all the rows. */
static int learn_classes(saew_client *client, size_t count, saew_error *error)
{
    static double places[MOST_ROWS];
    for (size_t row = 0; row < count; row++)
        places[row] = labels[row] > 0;
    const saew_examples rows = {dense_rows(count).x, places, NULL};
    const saew_extras extras = {.classes = (saew_name[]){{"down", 4}, {"up", 2}}, .class_count = 2};
    const saew_reply *reply = NULL;
    int code = saew_client_create(client, &(saew_option){"loss", .text = "multinomial"}, 1, error);
    if (!code)
        code = saew_client_examples_with(client, &rows, &extras, error);
    if (!code)
        code = saew_client_predict(client, &rows.x, &reply, error);
    size_t right = 0;
    for (size_t row = 0; !code && row < count; row++) {
        const size_t place = (size_t)reply->vector.value[row];
        right += reply->classes.name[place].text[0] == (places[row] ? 'u' : 'd') &&
                 reply->probabilities[row * reply->classes.count + place] > 0.5;
    }
    if (!code)
        snprintf(error->message, sizeof error->message, "%zu", right);
    return code;
}

/* Observes half of the rows, labels all, and observes all. Says how many labels found their row,
 * and how many of the last predictions were close. */
static int learn_late(saew_client *client, size_t count, saew_error *error)
{
    static char text[MOST_ROWS][8];
    static saew_name id[MOST_ROWS];
    for (size_t row = 0; row < count; row++)
        id[row] = (saew_name){text[row], (size_t)snprintf(text[row], sizeof *text, "%zu", row)};
    const saew_reply *reply = NULL;
    uint64_t matched = 0;
    int code = saew_client_create(client, &(saew_option){"label_wait", .number = 600}, 1, error);
    if (!code)
        code = saew_client_observe(client, &(saew_observed){dense_rows(count / 2).x, .row_id = id},
                                   NULL, error);
    if (!code)
        code = saew_client_label(client, &(saew_labels){count, id, labels, NULL}, &matched, error);
    if (!code)
        code = saew_client_observe(client, &(saew_observed){dense_rows(count).x, .row_id = id},
                                   &reply, error);
    size_t close = 0;
    for (size_t row = 0; !code && row < reply->vector.size; row++)
        close += fabs(reply->vector.value[row] - labels[row]) < 0.01;
    if (!code)
        snprintf(error->message, sizeof error->message, "%" PRIu64 " %zu", matched, close);
    return code;
}

/* With a context, its slopes are not numbers. */
static double squared(void *context, double label, double *margin, size_t margins)
{
    (void)margins;
    const double residual = *margin - label;
    *margin = context ? NAN : 2 * residual;
    return residual * residual;
}

static int call(saew_client *client, const char *word, size_t number, saew_error *error)
{
    saew_examples rows = dense_rows(number);
    if (!strcmp(word, "create"))
        return saew_client_create(client, NULL, 0, error);
    if (!strcmp(word, "conflict"))
        return saew_client_create(client, &(saew_option){"loss", .text = "hinge"}, 1, error);
    if (!strcmp(word, "classes"))
        return learn_classes(client, number, error);
    if (!strcmp(word, "late"))
        return learn_late(client, number, error);
    if (!strcmp(word, "drop"))
        return saew_client_drop(client, error);
    if (!strcmp(word, "flush"))
        return saew_client_flush(client, error);
    if (!strcmp(word, "gradients"))
        return send_gradients(client, number, COLUMNS, error);
    if (!strcmp(word, "wide"))
        return send_gradients(client, 1, number, error);
    if (!strcmp(word, "predict") || !strcmp(word, "estimate"))
        return ask(client, word, error);
    if (!strcmp(word, "short"))
        rows.x.entries.size--;
    static uint64_t spread[MOST_ROWS * COLUMNS];
    for (size_t i = 0; i < rows.x.entries.size; i++)
        spread[i] = i;
    if (strstr(word, "spread"))
        rows.x.entries.index = spread;
    const double label = labels[0];
    if (strstr(word, "bad"))
        labels[0] = NAN;
    const int code = strstr(word, "learn") ? saew_client_learn(client, &rows, NULL, squared,
                                                               strstr(word, "wild"), error)
                                           : saew_client_examples(client, &rows, error);
    labels[0] = label;
    return code;
}

int main(int argc, char **argv)
{
    saew_option options[MOST_OPTIONS];
    size_t count = 0;
    for (int i = 3; i + 1 < argc && count < MOST_OPTIONS; i += 2)
        options[count++] = (saew_option){argv[i], .number = strtod(argv[i + 1], NULL)};
    saew_client *client = NULL;
    saew_error error = {0};
    int code = saew_client_new(&client, argv[1], argv[2], options, count, &error);
    if (code) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    fill_rows();
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        const size_t length = strcspn(line, " \n");
        const size_t number = strtoul(line + length, NULL, 10);
        line[length] = '\0';
        error.message[0] = '\0';
        code = call(client, line, number, &error);
        printf("%d %" PRIu64 " %s\n", code, saew_client_acknowledged(client), error.message);
        fflush(stdout);
    }
    saew_client_free(client);
    return 0;
}
