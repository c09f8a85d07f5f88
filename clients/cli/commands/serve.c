/* saew serve: a subscriber that answers predictions over HTTP. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "clients/cli/connection.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/output.h"
#include "clients/cli/serve/routes.h"
#include "commands.h"

enum {
    DEFAULT_MAX_BODY = 4 << 20,
    LARGEST_MAX_BODY = 1 << 30,
    MOST_THREADS = 256,
    LONGEST_NAME = 64,
};

#define DEFAULT_ADDRESS "7620"

/* How often, with no news, the state of the connection is looked at. */
static const double tick = 0.5;

/* A model that has been made anew has learned nothing, and would answer 0 for every record. */
static void take_estimate(struct site *site, const saew_reply *estimate)
{
    saew_error error;
    saew_scorer *scorer = NULL;
    if (estimate->dropped) {
        note("model '%s' was dropped; waiting for another of its name", site->model);
        site_replace(site, NULL, 0, NULL);
    } else if ((estimate->step || estimate->vector.size || estimate->intercept != 0) &&
               (saew_scorer_from_reply(&scorer, estimate, &error) ||
                site_replace(site, scorer, estimate->step, &error))) {
        note("warning: an estimate is passed over: %s", error.message);
    }
}

static void follow(struct site *site, saew_subscriber *subscriber)
{
    while (!interrupted()) {
        const saew_reply *estimate = NULL;
        saew_error error;
        const int code = saew_subscriber_next(subscriber, tick, &estimate, &error);
        if (!code)
            take_estimate(site, estimate);
        else if (code != SAEW_TIMEOUT && code != SAEW_CANCELLED)
            note("warning: %s", error.message);
        const bool connected = !code || subscriber->link.greeted;
        if (site->connected && !connected)
            note("lost the daemon; going on with its last estimate");
        site->connected = connected;
    }
}

static int load(struct site *site, const char *path, saew_error *error)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t room = 0;
    const ssize_t length = file ? getdelim(&text, &room, '\0', file) : -1;
    saew_scorer *scorer = NULL;
    const int code = length < 0 && (!file || ferror(file))
                         ? error_set(error, SAEW_INVALID, "%s", strerror(errno))
                         : saew_scorer_new(&scorer, length < 0 ? "" : text,
                                           length < 0 ? 0 : (size_t)length, error);
    if (file)
        fclose(file);
    free(text);
    return code ? error_wrap(error, code, "%s", path) : site_replace(site, scorer, 0, error);
}

static bool is_model_name(const char *name)
{
    size_t length = 0;
    while (is_letter(name[length]) || is_digit(name[length]) ||
           (length && name[length] && strchr("_.-", name[length])))
        length++;
    return length && length <= LONGEST_NAME && !name[length];
}

static int run(const arguments *given, saew_error *error)
{
    const char *path = argument_text(given, "export", NULL);
    const char *address = argument_text(given, "http", DEFAULT_ADDRESS);
    const double max_body = argument_number(given, "max-body", DEFAULT_MAX_BODY);
    const uint64_t threads = argument_count(given, "threads", uv_available_parallelism());
    if (!is_model_name(given->operands[0]))
        return error_set(error, USAGE_ERROR,
                         "'%s' is not a model's name; an export goes after --export",
                         given->operands[0]);
    if (max_body < 1 || max_body > LARGEST_MAX_BODY || !threads)
        return error_set(error, USAGE_ERROR, "--max-body is from 1 to 1G, and --threads above 0");
    struct site site = {.model = given->operands[0],
                        .hosts = argument_text(given, "http-hosts", NULL),
                        .max_body = (size_t)max_body,
                        .subscribes = !path,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    saew_subscriber *subscriber = NULL;
    struct MHD_Daemon *server = NULL;
    int code =
        path ? load(&site, path, error) : open_subscriber(&subscriber, given, site.model, error);
    if (!code)
        code = routes_start(&server, &site, address,
                            threads < MOST_THREADS ? (unsigned)threads : MOST_THREADS, error);
    if (!code) {
        interrupts_catch();
        note("serving http://%s%s/v1/models/%s:predict",
             strchr(address, ':') ? "" : "127.0.0.1:", address, site.model);
        if (subscriber)
            follow(&site, subscriber);
        while (!interrupted())
            pause();
        interrupts_settle();
        MHD_stop_daemon(server);
    }
    site_replace(&site, NULL, 0, NULL);
    saew_subscriber_free(subscriber);
    return code;
}

static const option_spec options[] = {
    {"http", OPTION_TEXT, "[HOST:]PORT",
     "where to listen (default: " DEFAULT_ADDRESS ", on loopback); there is no authentication"},
    {"export", OPTION_TEXT, "FILE", "serve this export under the name MODEL, with no daemon"},
    {"max-body", OPTION_SIZE, "BYTES", "the largest request (default: 4M)"},
    {"threads", OPTION_COUNT, "N", "that answer requests (default: one for each core)"},
    {"http-hosts", OPTION_LIST, "A,B",
     "on loopback: the host names to answer to, beside localhost"},
    {0},
};

const command serve_command = {
    .name = "serve",
    .summary = "answer predictions for raw records over HTTP",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Subscribes to MODEL, and answers for it in KServe's V1 protocol. A POST of "
        "{\"instances\": [RECORD...]} to /v1/models/MODEL:predict gives {\"predictions\": [...]}, "
        "and :explain adds what each feature contributed. A record is an object like a line of "
        "JSON Lines.\n"
        "Each new estimate is taken into use without a pause. If the daemon is gone, the last one "
        "goes on answering. GET /v1/models/MODEL tells whether there is one, and /metrics is for "
        "Prometheus. Ctrl-C ends it.",
    .example = "saew serve sales --http 8080\nsaew serve sales --export model.json",
    .options = {options, publish_options, daemon_options},
    .run = run,
};
