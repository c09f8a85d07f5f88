/* saew watch: a subscriber that draws on a terminal, or prints JSON lines. */
#include <stdlib.h>
#include <unistd.h>

#include "clients/cli/connection.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/output.h"
#include "commands.h"
#include "screen.h"

/* How often, with no news, the screen and the state of the connection are looked at. */
static const double tick = 0.5;

/* How long a frame waits for intervals and importance, and how long frames then go without. */
static const double detail_timeout = 2, detail_pause = 10;

typedef struct watcher {
    const arguments *given;
    saew_client *client; /* asks for the screen's detail; NULL until it is needed */
    double next_ask;     /* INFINITY if it is not to ask */
    saew_subscriber *subscriber;
    const char *model;
    json_t *screen; /* NULL in a pipe */
    double patience;
    double started;
    uint64_t received;
    bool connected;
    bool told_of_wait;
} watcher;

/* Publications have no detail, so a screen asks for the estimate again. NULL if that fails. */
static json_t *ask_for_detail(watcher *watch, const char *model)
{
    json_t *exported = NULL;
    int code = watch->client ? SAEW_OK : open_client(&watch->client, watch->given, NULL, NULL);
    if (!code) {
        saew_client *client = watch->client;
        client->pipeline.timeout = client->pipeline.connect_timeout = detail_timeout;
        free(client->model);
        client->model = strdup(model);
        code = ask_detailed_export(client, &exported, NULL);
    }
    if (code && code != SAEW_NO_MODEL) {
        saew_client_free(watch->client);
        watch->client = NULL;
        watch->next_ask = seconds_now() + detail_pause;
    }
    return exported;
}

static int show(watcher *watch, const saew_reply *estimate, saew_error *error)
{
    watch->received++;
    watch->connected = true;
    json_t *exported = NULL;
    if (watch->screen && !estimate->dropped && seconds_now() >= watch->next_ask)
        exported = ask_for_detail(watch, estimate->model);
    if (!exported)
        exported = export_reply(estimate);
    return watch->screen ? screen_update(watch->screen, exported, error)
                         : print_json_line(exported, error);
}

/* A daemon that was never there is an error. One that has gone is waited for. */
static int mind_silence(watcher *watch, saew_error *error)
{
    const struct link *link = &watch->subscriber->link;
    if (!link->reached && seconds_now() - watch->started >= watch->patience)
        return link_silent(link, watch->patience, error);
    if (!watch->screen && watch->connected && !link->greeted)
        note("lost the daemon; waiting for it to come back");
    watch->connected = link->greeted;
    if (!watch->screen && watch->connected && !watch->received && !watch->told_of_wait) {
        note("waiting: there is no %s yet", watch->model ? "such model" : "model");
        watch->told_of_wait = true;
    }
    return SAEW_OK;
}

static int follow(watcher *watch, uint64_t count, saew_error *error)
{
    int code = SAEW_OK;
    while (!code && watch->received < count && !interrupted()) {
        const saew_reply *estimate = NULL;
        code = saew_subscriber_next(watch->subscriber, tick, &estimate, error);
        if (!code)
            code = show(watch, estimate, error);
        else if (code == SAEW_TIMEOUT)
            code = mind_silence(watch, error);
        if (!code && watch->screen)
            code = screen_draw(watch->screen, watch->connected, error);
    }
    return interrupted() ? SAEW_OK : code;
}

static int run(const arguments *given, saew_error *error)
{
    watcher watch = {.given = given,
                     .next_ask = publisher_can_be_asked(given) ? 0 : INFINITY,
                     .model = given->operands[0],
                     .patience = argument_number(given, "timeout", PIPELINE_CONNECT_TIMEOUT),
                     .started = seconds_now()};
    int code = open_subscriber(&watch.subscriber, given, watch.model, error);
    if (code)
        return code;
    interrupts_catch();
    if (isatty(STDOUT_FILENO) && !argument_given(given, "json"))
        watch.screen = json_object();
    code = follow(&watch, argument_count(given, "count", UINT64_MAX), error);
    interrupts_settle();
    json_decref(watch.screen);
    saew_client_free(watch.client);
    saew_subscriber_free(watch.subscriber);
    return code;
}

static const option_spec options[] = {
    {"json", OPTION_FLAG, NULL, "print JSON lines even on a terminal"},
    {"count", OPTION_COUNT, "N", "stop after N estimates"},
    {0},
};

const command watch_command = {
    .name = "watch",
    .summary = "follow a model's estimate as it changes",
    .operands = "[MODEL]",
    .max_operands = 1,
    .description = "Subscribes to MODEL, or to every model. A terminal shows the most important "
                   "weights with their intervals, the recent loss, the radius, the size of the "
                   "support and the rate. A pipe gets "
                   "each estimate as one line of JSON, which is an export. It waits out a restart "
                   "of the daemon, and Ctrl-C ends it.",
    .example = "saew watch clicks\nsaew watch clicks | jq -c .weights",
    .options = {options, publish_options, daemon_options},
    .run = run,
};
