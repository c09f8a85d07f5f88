/* saew feed: streams files to a model, and can say exactly how far it got. */
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "clients/cli/connection.h"
#include "clients/cli/copies.h"
#include "clients/cli/gradients.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/late_source.h"
#include "clients/cli/output.h"
#include "clients/cli/settings.h"
#include "clients/cli/shared_schema.h"
#include "clients/cli/source.h"
#include "commands.h"

enum {
    /* Messages of up to a megabyte each: enough to keep the daemon busy, in little memory. */
    FEED_PIPELINE = 16,
    /* A feed asks for a refit if it brought at least 1 / REFIT_SHARE of the model's rows. */
    REFIT_SHARE = 10,
    REFIT_POLL_MILLISECONDS = 10,
};

/* Seconds between two updates of the daemon's schema. */
static const double schema_interval = 1;

typedef struct feeding {
    const arguments *given;
    const char *model;
    saew_client *client;
    json_t *status; /* of the model; NULL until it exists */
    model_settings settings;
    loaded_export known;
    row_source source;
    late_source late; /* which stands before `source`, with --id */
    shared_schema schema;
    json_t *followed; /* the schema of a feed that came first, by a hair */
    bool set_schema;  /* this feed gave the model its first */
    double schema_due;
    gradient_sender sender;
    uint64_t resumed; /* rows that the daemon had from this feed before this run */
    uint64_t to_skip; /* rows of the files still to be read past */
    uint64_t to_pass; /* and after those, of the rows to send */
    uint64_t gap;     /* then so many are sent, which a rollback took away, */
    uint64_t beyond;  /* and so many passed, which came after it */
    struct row_builder copies;
    double started;
} feeding;

/* A token is NAME, or NAME:ROWS once the daemon has acknowledged that many rows from NAME. */
static int read_token(feeding *feed, uint64_t *rows, saew_error *error)
{
    const char *token = argument_text(feed->given, "resume", NULL);
    if (!token)
        return SAEW_OK;
    const size_t length = strcspn(token, ":");
    char name[CLIENT_PRODUCER_SIZE] = "";
    if (!length || length >= sizeof name ||
        (token[length] && !parse_count(token + length + 1, rows)))
        return error_set(error, USAGE_ERROR,
                         "--resume takes what a stopped feed printed, or a name of up to %zu bytes "
                         "with no colon",
                         sizeof name - 1);
    memcpy(name, token, length);
    client_resume(feed->client, name, 0);
    feed->client->lasting = !token[length];
    return SAEW_OK;
}

/* A feed that ran on through a rollback has left a gap, which is sent again. */
static int find_place(feeding *feed, saew_error *error)
{
    feed->to_skip = argument_count(feed->given, "skip", 0);
    feed->to_pass = feed->resumed;
    feed->gap = field_count(feed->status, "gap_size");
    if (feed->gap && !json_object_get(feed->status, "gap_start"))
        return error_set(
            error, SAEW_SEQUENCE,
            "rollbacks took %" PRIu64 " of this feed's rows from several places, and left %" PRIu64
            ". Feed a new model, or go on without them: use --skip in place of --resume",
            feed->gap, feed->resumed);
    if (feed->resumed)
        note("going on after the %" PRIu64 " rows that the daemon has", feed->resumed);
    if (!feed->gap)
        return SAEW_OK;
    feed->to_pass = field_count(feed->status, "gap_start");
    feed->beyond = feed->resumed - feed->to_pass;
    feed->client->refill = feed->to_pass + feed->gap;
    note("sending again the %" PRIu64 " rows that a rollback took away", feed->gap);
    return SAEW_OK;
}

/* Finds out whether the model exists, and how many rows it has had from this feed. */
static int find_model(feeding *feed, saew_error *error)
{
    uint64_t claimed = 0;
    int code = read_token(feed, &claimed, error);
    if (!code)
        code = ask_status(feed->client, feed->client->producer, &feed->status, error);
    if (code && code != SAEW_NO_MODEL)
        return code;
    feed->resumed = field_count(feed->status, "producer_step");
    feed->client->last_seq = feed->client->pipeline.last_seq =
        field_count(feed->status, "last_seq");
    const bool has_count = strchr(argument_text(feed->given, "resume", ""), ':');
    /* Even a feed with no row acknowledged may have had some learned, and then been forgotten. */
    if (has_count && !feed->resumed && (claimed || field_count(feed->status, "step")))
        return error_set(error, SAEW_SEQUENCE,
                         "the daemon does not know this feed. If it has finished, there is nothing "
                         "to do. If its rows were lost or rolled back, start again. If it was idle "
                         "for too long, it had at least %" PRIu64
                         " rows learned, and --skip passes over rows",
                         claimed);
    return find_place(feed, error);
}

static int read_loss(feeding *feed, saew_error *error)
{
    const char *name = field_text(feed->status, "loss");
    feed->sender.loss.tau = json_number_value(json_object_get(feed->status, "tau"));
    if (!loss_from_name(name, &feed->sender.loss.kind))
        return error_set(error, SAEW_INVALID,
                         "model '%s' has the %s loss, which needs a newer saew", feed->model, name);
    size_t link = 0;
    if (choices_find(link_choice, field_text(feed->status, "link"), &link) &&
        !link_suits((enum link_kind)link, feed->sender.loss))
        return error_set(error, SAEW_CONFLICT, MODEL_LINK_NEEDS_GRADIENTS, link_choice(link));
    return SAEW_OK;
}

/* Takes the loss from the existing model, and fetches its export, which guides the reader. */
static int follow_model(feeding *feed, saew_error *error)
{
    const char *loss = field_text(feed->status, "loss");
    const double tau = json_number_value(json_object_get(feed->status, "tau"));
    if (feed->settings.loss && strcmp(feed->settings.loss, loss) != 0)
        return error_set(error, SAEW_CONFLICT, "model '%s' has the %s loss, not the %s loss",
                         feed->model, loss, feed->settings.loss);
    if (argument_number(feed->given, "tau", tau) != tau)
        return error_set(error, SAEW_CONFLICT, "model '%s' has another tau", feed->model);
    if (read_loss(feed, error))
        return SAEW_INVALID;
    feed->settings.loss = loss_name(feed->sender.loss.kind);
    return fetch_export(feed->client, &feed->known, error);
}

static bool refits_follow(const feeding *feed)
{
    return !argument_given(feed->given, "gradients") &&
           (feed->status ? field_count(feed->status, "window") > 0
                         : settings_keep_rows(feed->given));
}

static int open_files(feeding *feed, saew_error *error)
{
    struct reader_options *options = &feed->source.options;
    *options = file_options_given(feed->given);
    options->loss = feed->settings.loss;
    /* Copies are made a batch at a time, so to be resumed, batches must not depend on pauses. */
    const json_t *schema = json_object_get(feed->known.json, "layout");
    options->live = refits_follow(feed) || !(options->count || json_object_get(schema, "count"));
    int code = late_open(&feed->late, feed->given, &feed->source, feed->status, schema, error);
    if (code || !late_reads_rows(&feed->late))
        return code;
    if (feed->settings.start.json && !schema)
        export_guide_reader(&feed->settings.start, options);
    else if (feed->known.json)
        export_guide_reader(&feed->known, options);
    code = source_open(&feed->source, feed->given->operands + 1, feed->given->operand_count - 1,
                       error);
    return code ? code
                : source_match(&feed->source, field_text(feed->status, "coordinates"), error);
}

/* Creates the model or, if it exists, has the daemon check that the options are the same. */
static int create_model(feeding *feed, saew_error *error)
{
    model_settings *settings = &feed->settings;
    settings->loss = source_loss(&feed->source);
    settings->source = &feed->source;
    int code = settings_finish(settings, feed->given, reader_has_names(feed->source.reader), error);
    if (!code)
        code = saew_client_create(feed->client, settings->list, settings->count, error);
    /* The categories of a column that --keep names differ from file to file. */
    if (code == SAEW_CONFLICT && feed->status && strstr(error->message, "keep")) {
        note("warning: --keep names other features here than the model was created with; it goes "
             "on keeping those");
        return SAEW_OK;
    }
    if (code || feed->status)
        return code;
    code = ask_status(feed->client, NULL, &feed->status, error);
    if (!code)
        note("created model '%s', with the %s loss", feed->model, field_text(feed->status, "loss"));
    return code;
}

/* The first feed sets the model's schema. If another has just done so, this one follows that. */
static int settle_schema(feeding *feed, saew_error *error)
{
    feed->schema.client = feed->client;
    if (json_object_get(feed->known.json, "layout") || !feed->source.reader)
        return shared_schema_fetch(&feed->schema, error);
    json_t *own = reader_schema(feed->source.reader);
    const int code = shared_schema_offer(&feed->schema, own, &feed->set_schema, error);
    json_decref(own);
    if (code || feed->set_schema || !feed->schema.json)
        return code;
    feed->followed = json_incref(feed->schema.json);
    return reader_follow(feed->source.reader, feed->followed, error);
}

static int update_schema(feeding *feed, saew_error *error)
{
    const int code = shared_schema_add(&feed->schema, &feed->source, error);
    return code ? code : late_share_classes(&feed->late, &feed->schema, error);
}

/* A first feed that fails before any row is learned takes its schema back, so that the next try may
 * have other options. The rows are safe by now, so a failure here is only noted. */
static void leave_schema(feeding *feed, int code)
{
    if (code == SAEW_TIMEOUT || code == SAEW_NO_MODEL)
        return;
    saew_error error;
    json_t *status = NULL;
    const bool is_unused = feed->set_schema && !ask_status(feed->client, NULL, &status, NULL) &&
                           !field_count(status, "step") && !field_count(status, "waiting");
    json_decref(status);
    bool taken = false;
    if (is_unused ? shared_schema_offer(&feed->schema, NULL, &taken, &error)
                  : update_schema(feed, &error))
        note("warning: the model's schema is not up to date: %s", error.message);
}

static int prepare(feeding *feed, saew_error *error)
{
    int code = settings_begin(&feed->settings, feed->given, error);
    if (!code && argument_given(feed->given, "gradients") &&
        (argument_given(feed->given, AUTO_CROSS) || feed->settings.start.products.listed.size))
        return error_set(error, USAGE_ERROR, MODEL_CROSSES_NEED_ROWS);
    if (!code)
        code = open_client(&feed->client, feed->given, feed->model, error);
    if (code)
        return code;
    feed->client->pipeline.depth = FEED_PIPELINE;
    feed->client->pipeline.depth_is_chosen = true;
    feed->client->remembered = true;
    code = find_model(feed, error);
    if (!code && feed->status)
        code = follow_model(feed, error);
    if (!code)
        code = open_files(feed, error);
    if (!code && feed->source.reader && (!feed->status || settings_shape_learner(feed->given)))
        code = create_model(feed, error);
    if (!code)
        code = settle_schema(feed, error);
    feed->sender.client = feed->client;
    return code ? code : read_loss(feed, error);
}

static void pass_over(uint64_t *left, struct reader_batch *batch)
{
    const size_t passed = *left < batch->examples.x.rows ? *left : batch->examples.x.rows;
    *left -= passed;
    batch_pass_over(batch, passed);
}

static int send_rows(feeding *feed, const struct reader_batch *batch, saew_error *error)
{
    if (feed->late.active)
        return late_send(&feed->late, feed->client, batch, error);
    if (argument_given(feed->given, "gradients"))
        return gradients_send(&feed->sender, &batch->examples, &batch->extras, error);
    return saew_client_examples_with(feed->client, &batch->examples, &batch->extras, error);
}

static int send_batch(feeding *feed, struct reader_batch batch, saew_error *error)
{
    pass_over(&feed->to_skip, &batch);
    if (!feed->late.active && !refits_follow(feed)) {
        batch = (struct reader_batch){batch.examples, .extras = batch.extras};
        if (!copies_make(&feed->copies, &batch.examples, &batch.extras))
            return error_no_memory(error);
    }
    pass_over(&feed->to_pass, &batch);
    struct reader_batch lost = batch;
    pass_over(&feed->gap, &batch);
    lost.examples.x.rows -= batch.examples.x.rows;
    const int code = lost.examples.x.rows ? send_rows(feed, &lost, error) : SAEW_OK;
    pass_over(&feed->beyond, &batch);
    return code ? code : send_rows(feed, &batch, error);
}

/* Sends the rows that --gradients still holds, even if the input ended in the error `code`. A
 * failure to send them replaces that error, since they come earlier in the file. */
static int end_input(feeding *feed, int code, saew_error *error)
{
    interrupts_settle();
    if (code && feed->sender.held.rows < SUM_FEWEST_ROWS)
        return code;
    saew_error failure;
    if (!gradients_finish(&feed->sender, &failure))
        return code;
    *error = failure;
    return failure.code;
}

static int send_all(feeding *feed, saew_error *error)
{
    for (;;) {
        struct reader_batch batch = {0};
        int code = interrupted()       ? error_set(error, SAEW_CANCELLED, "interrupted")
                   : feed->late.active ? late_next(&feed->late, &batch, error)
                                       : source_next(&feed->source, &batch, error);
        if (code || !batch.examples.x.rows)
            return end_input(feed, code, error);
        if (seconds_now() >= feed->schema_due) {
            code = update_schema(feed, error);
            feed->schema_due = seconds_now() + schema_interval;
        }
        if (!code)
            code = send_batch(feed, batch, error);
        /* Flush before waiting for input, when nothing could be sent again or a refusal heard. */
        if (!code &&
            (feed->late.active ? late_may_pause(&feed->late) : source_may_pause(&feed->source)))
            code = saew_client_flush(feed->client, error);
        if (code)
            return code;
        const double rows = (double)saew_client_acknowledged(feed->client);
        progress_show(file_fraction(source_counts(&feed->source)), "%.0f rows, %.0f a second", rows,
                      rows / (seconds_now() - feed->started));
    }
}

/* Waits for the answers to the rows already sent, whatever stopped the feed. A refusal among them
 * replaces the error `code`, since they come earlier in the file. */
static int drain(feeding *feed, int code, saew_error *error)
{
    interrupts_settle();
    feed->client->delayed.code = SAEW_OK;
    saew_error earlier;
    if (code == SAEW_TIMEOUT || !saew_client_flush(feed->client, &earlier))
        return code;
    *error = earlier;
    return earlier.code;
}

static int explain_stop(const feeding *feed, const char *producer, int code, saew_error *error)
{
    const uint64_t rows = feed->resumed + saew_client_acknowledged(feed->client);
    const bool unanswered = feed->client->pipeline.queued > 0;
    if (!rows && !unanswered)
        return error_wrap(error, code, "no row was learned");
    note("%s", error->message);
    /* A daemon that lost only its latest rows, as in a power cut, still knows where to go on. */
    uint64_t last_seq = 0;
    wire_read_integer(wire_find(&feed->client->pipeline.reply, "last_seq"), "last_seq", &last_seq,
                      NULL);
    if (code == SAEW_NO_MODEL || (code == SAEW_SEQUENCE && !last_seq))
        return error_set(error, code, "%" PRIu64 " rows were acknowledged before that", rows);
    const char *fate = code == SAEW_SEQUENCE ? "the daemon has lost the last of them"
                       : unanswered          ? "some more may have been learned"
                                             : "no other was learned";
    const char *token = argument_text(feed->given, "resume", ":");
    char count[sizeof ":18446744073709551615"] = "";
    if (strchr(token, ':'))
        (void)snprintf(count, sizeof count, ":%" PRIu64, rows);
    return error_set(error, code,
                     "%" PRIu64
                     " rows were acknowledged, and %s. To go on from there, run the same "
                     "command with --resume %s%s",
                     rows, fate, producer, count);
}

/* Asks for a refit and waits for it, so that a `saew get` straight after the feed sees it. The rows
 * are safe by now, so a failure here is ignored. `*status` is kept up to date. */
static void await_refit(feeding *feed, json_t **status)
{
    const uint64_t rows = feed->resumed + saew_client_acknowledged(feed->client);
    if (!field_count(*status, "window_rows") || rows * REFIT_SHARE < field_count(*status, "step"))
        return;
    wire_put_bool(client_begin(feed->client, "tune"), "if_useful", true);
    if (client_ask(feed->client, NULL))
        return;
    do {
        progress_show(-1, "refitting");
        poll(NULL, 0, REFIT_POLL_MILLISECONDS);
        json_decref(*status);
    } while (!ask_status(feed->client, NULL, status, NULL) && !interrupted() &&
             json_is_true(json_object_get(*status, "refitting")));
    progress_clear();
}

static int report(feeding *feed, saew_error *error)
{
    const uint64_t missing = feed->to_skip + feed->to_pass + feed->gap + feed->beyond;
    if (missing)
        return error_set(error, SAEW_INVALID,
                         "the input ends %" PRIu64 " rows before the place to go on from", missing);
    const uint64_t rows = saew_client_acknowledged(feed->client);
    progress_clear();
    const uint64_t labels = feed->late.labels_sent;
    printf("fed %" PRIu64 " row%s", rows - labels, plural(rows - labels));
    if (feed->late.active)
        printf(" and %" PRIu64 " label%s", labels, plural(labels));
    printf(" to %s in %.2f s\n", feed->model, seconds_now() - feed->started);
    /* A feed that the user has named stays known, so that running it again adds nothing. */
    feed->client->remembered = feed->client->lasting;
    json_t *status = NULL;
    if (ask_status(feed->client, NULL, &status, NULL))
        return SAEW_OK;
    await_refit(feed, &status);
    interrupts_settle();
    if (feed->late.active)
        late_note_status(&feed->late, status);
    const bool has_learned = rows && field_count(status, "step");
    const json_t *warnings = json_object_get(status, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        note("warning: %s", json_string_value(json_array_get(warnings, i)));
    json_decref(status);
    const saew_reply *estimate = NULL;
    if (has_learned && !saew_client_estimate(feed->client, &estimate, NULL))
        export_warn_if_empty(estimate->vector.size);
    return SAEW_OK;
}

static int run(const arguments *given, saew_error *error)
{
    feeding feed = {.given = given, .model = given->operands[0]};
    if (given->operand_count == 1 && isatty(STDIN_FILENO) && !access(feed.model, F_OK))
        return error_set(error, USAGE_ERROR, "'%s' is a file; the model's name comes before it",
                         feed.model);
    int code = prepare(&feed, error);
    if (!code) {
        char producer[CLIENT_PRODUCER_SIZE];
        memcpy(producer, feed.client->producer, sizeof producer);
        interrupts_catch();
        feed.started = seconds_now();
        code = drain(&feed, send_all(&feed, error), error);
        file_note_left_out(source_counts(&feed.source));
        file_note_left_out(source_counts(&feed.late.labels));
        if (code)
            explain_stop(&feed, producer, code, error);
        leave_schema(&feed, code);
        code = code ? code : report(&feed, error);
    }
    gradients_free(&feed.sender);
    row_builder_free(&feed.copies);
    source_close(&feed.source);
    late_close(&feed.late);
    shared_schema_free(&feed.schema);
    json_decref(feed.followed);
    export_free(&feed.known);
    settings_release(&feed.settings);
    json_decref(feed.status);
    if (feed.client && feed.client->pipeline.replaced)
        note("model '%s' was replaced during this feed, and lacks some of its earlier rows",
             feed.model);
    saew_client_free(feed.client);
    return code;
}

static const option_spec options[] = {
    {"gradients", OPTION_FLAG, NULL, "send sums of several rows' gradients, in place of the rows"},
    {"resume", OPTION_TEXT, "TOKEN",
     "go on with a stopped feed, by the token that it printed. A name of your own, given from the "
     "first run on, also works after a kill"},
    {"skip", OPTION_COUNT, "ROWS", "pass over this many good rows first"},
    {0},
};

const command feed_command = {
    .name = "feed",
    .summary = "stream rows from files to a model",
    .operands = "MODEL [FILE...]",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .description =
        "Streams the rows of svmlight, CSV, Vowpal Wabbit or JSON Lines files, plain or gzipped, "
        "to MODEL, which is created if need be. With no FILE, or with -, it reads standard input.\n"
        "At a bad row it stops: every row before it is learned, and none after. However it stops, "
        "it says how many rows were acknowledged and how to go on, so that each row counts once. "
        "It rides out a restart of the daemon.\n"
        "With --id, the rows of FILE wait in the model for their labels, which come from --labels.",
    .example = "saew feed clicks monday.svm.gz --loss logistic\n"
               "tail -f events.jsonl | saew feed latency --format jsonl --target ms\n"
               "saew feed ads seen.csv --labels bought.csv --id view --time at --label-wait 3600",
    .options = {options, late_options, file_options, model_options, daemon_options},
    .run = run,
};
