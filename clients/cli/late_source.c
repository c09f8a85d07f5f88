#include "late_source.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "connection.h"
#include "output.h"

/* A window is this part of the wait. Its labels are sent before the rows of the window before it,
 * so no row's wait ends ahead of its label, even if the logs are a window out of order. */
enum {
    WINDOWS_A_WAIT = 16
};

/* Seconds are counted from the start of a log, or from 1970. A log that begins between these two
 * has more likely a spreadsheet's day numbers (45360), or dates such as 20240309. */
static const double latest_own_start = 1e4, earliest_unix_start = 1e8;

const option_spec late_options[] = {
    {"id", OPTION_TEXT, "COLUMN", "the id by which a row waits for its label, in both files"},
    {"labels", OPTION_TEXT, "FILE", "the labels of rows that wait, each with its row's id"},
    {"time", OPTION_TEXT, "COLUMN",
     "to replay FILE and --labels together: the time of each line, as a date or a number"},
    {"time-unit", OPTION_CHOICE, "seconds|milliseconds|spreadsheet-days",
     "what the numbers of --time count (default: seconds)"},
    {"label-value", OPTION_NUMBER, "LABEL",
     "the label of every line of --labels, as 1 is for a list of conversions"},
    {0},
};

static int check_options(const arguments *given, saew_error *error)
{
    const bool has_labels = argument_given(given, "labels");
    const bool has_both = has_labels && given->operand_count > 1;
    const char *fault = NULL;
    if (!argument_given(given, "id"))
        fault = "late labels need --id, the column by which they find their rows";
    else if (argument_given(given, "gradients"))
        fault = "--gradients needs each row's label at once, so it does not go with --id";
    else if (has_both && !argument_given(given, "time"))
        fault = "FILE and --labels are merged by --time; for live streams, run one feed for each";
    else if (!has_both && argument_given(given, "time"))
        fault = "--time replays FILE and --labels together, or the rows would get no labels; for a "
                "live stream, leave it out, and name the column in --ignore";
    else if (!has_both && argument_given(given, "time-unit"))
        fault = "--time-unit is for the numbers of --time";
    else if (!has_labels && argument_given(given, "label-value"))
        fault = "--label-value is for the lines of --labels";
    return fault ? error_set(error, USAGE_ERROR, "%s", fault) : SAEW_OK;
}

/* The part of a schema that says which of two words is the label 1. NULL with no memory. */
static json_t *classes_of(const json_t *schema)
{
    return json_pack("{s:O*,s:O*}", "negative", json_object_get(schema, "negative"), "positive",
                     json_object_get(schema, "positive"));
}

/* The options that say how any file is written hold for the labels too. A column of the rows that
 * has the labels' name is left out, since it would give them away. */
static int open_labels(late_source *late, const arguments *given, const json_t *known,
                       struct reader_options *rows, saew_error *error)
{
    if (!(late->classes = classes_of(known)))
        return error_no_memory(error);
    late->label_value = argument_number(given, "label-value", NAN);
    late->labels.options = (struct reader_options){
        .schema = json_object_size(late->classes) ? late->classes : NULL,
        .format = rows->format,
        .target = rows->target,
        .encoding = rows->encoding,
        .positive = rows->positive,
        .separator = rows->separator,
        .decimal = rows->decimal,
        .dates = rows->dates,
        .skip_bad_rows = rows->skip_bad_rows,
        .id = rows->id,
        .time = rows->time,
        .time_unit = rows->time_unit,
        .loss = rows->loss,
        .labels_apart = !isnan(late->label_value),
        .labels_only = true,
        .live = true,
        .note = rows->note,
    };
    late->label_log.source = &late->labels;
    const int code = source_open(&late->labels, &late->labels_path, 1, error);
    if (code == SAEW_INVALID && strstr(error->message, "--target"))
        note("if the lines of %s have no labels, give theirs with --label-value",
             late->labels_path);
    if (code)
        return code;
    json_t *schema = reader_schema(late->labels.reader);
    (void)snprintf(late->target, sizeof late->target, "%s", field_text(schema, "target"));
    json_decref(schema);
    rows->target = late->target[0] ? late->target : rows->target;
    rows->loss = source_loss(&late->labels);
    rows->positive = NULL;
    return SAEW_OK;
}

int late_open(late_source *late, const arguments *given, row_source *rows, const json_t *status,
              const json_t *schema, saew_error *error)
{
    late->active = argument_given(given, "label-wait");
    for (const option_spec *option = late_options; option->name; option++)
        late->active |= argument_given(given, option->name);
    if (!late->active)
        return SAEW_OK;
    if (check_options(given, error))
        return USAGE_ERROR;
    const double wait = status ? json_number_value(json_object_get(status, "label_wait"))
                               : argument_number(given, "label-wait", 0);
    late->labels_path = (char *)argument_text(given, "labels", NULL);
    late->row_log.source = given->operand_count > 1 || !late->labels_path ? rows : NULL;
    if (!status && !late->row_log.source)
        return error_set(error, SAEW_NO_MODEL, "there is no model '%s' whose rows could wait",
                         given->operands[0]);
    if (!(wait > 0))
        return error_set(
            error, status ? SAEW_CONFLICT : USAGE_ERROR,
            "--id needs a model that was created with --label-wait, the seconds that a "
            "row waits for its label");
    rows->options.id = argument_text(given, "id", NULL);
    rows->options.time = argument_text(given, "time", NULL);
    rows->options.time_unit = argument_text(given, "time-unit", NULL);
    rows->options.labels_apart = rows->options.live = true;
    late->window = rows->options.time ? wait / WINDOWS_A_WAIT : 0;
    return late->labels_path ? open_labels(late, given, schema, &rows->options, error) : SAEW_OK;
}

void late_close(late_source *late)
{
    source_close(&late->labels);
    json_decref(late->classes);
}

int late_share_classes(const late_source *late, shared_schema *shared, saew_error *error)
{
    if (!late->labels.reader)
        return SAEW_OK;
    json_t *schema = reader_schema(late->labels.reader), *classes = classes_of(schema);
    const int code =
        classes ? shared_schema_add_fields(shared, classes, error) : error_no_memory(error);
    json_decref(classes);
    json_decref(schema);
    return code;
}

/* A whole batch is checked before any of it is sent, as one line far ahead would end every wait. */
static int check_order(struct late_log *log, double window, saew_error *error)
{
    const struct reader_batch *batch = &log->rest;
    const double future = (double)time(NULL) + MODEL_MOST_SECONDS_AHEAD;
    for (size_t row = 0; window > 0 && row < batch->examples.x.rows; row++) {
        if (batch->time[row] > future)
            return error_set(error, SAEW_MALFORMED,
                             "%s: line %" PRIu64 " has the time %.15g; times are in seconds, and "
                             "not in the future. --time-unit gives another unit",
                             log->source->path, batch->line[row], batch->time[row]);
        const double behind = log->latest - batch->time[row];
        if (behind > window)
            return error_set(error, SAEW_MALFORMED,
                             "%s: line %" PRIu64 " is %.15g s older than an earlier line, and at "
                             "most %.15g s can be made up for; sort the file by \"%s\"",
                             log->source->path, batch->line[row], behind, window,
                             log->source->options.time);
        log->latest = fmax(log->latest, batch->time[row]);
    }
    return SAEW_OK;
}

static int read_on(struct late_log *log, double window, saew_error *error)
{
    if (!log->source || log->rest.examples.x.rows)
        return SAEW_OK;
    const int code = source_next(log->source, &log->rest, error);
    if (!code && !log->rest.examples.x.rows)
        log->source = NULL;
    return code ? code : check_order(log, window, error);
}

/* The log has its first batch. Labels may well begin late in a log that has its own start. */
static int check_unit(const struct late_log *log, const struct late_log *rows, saew_error *error)
{
    const struct reader_batch *batch = &log->rest;
    if (!log->source || !batch->has_bare_times || batch->time[0] >= earliest_unix_start ||
        (rows->source && rows->rest.time[0] < latest_own_start))
        return SAEW_OK;
    return error_set(error, SAEW_INVALID,
                     "%s: line %" PRIu64 " has the time %.15g, which looks like a date and not "
                     "like seconds. Give --time-unit spreadsheet-days or --time-unit seconds, or "
                     "write dates like 2024-03-09 16:00",
                     log->source->path, batch->line[0], batch->time[0]);
}

/* Whether the label at this place of its batch goes before the row at that place of its own. */
static bool label_leads(const late_source *late, size_t label, size_t row)
{
    if (!late->label_log.source || !late->row_log.source)
        return late->label_log.source != NULL;
    return floor(late->label_log.rest.time[label] / late->window) <=
           floor(late->row_log.rest.time[row] / late->window) + 1;
}

int late_next(late_source *late, struct reader_batch *batch, saew_error *error)
{
    int code = read_on(&late->row_log, late->window, error);
    if (code || (code = read_on(&late->label_log, late->window, error)))
        return code;
    if (!late->has_begun && ((code = check_unit(&late->row_log, &late->row_log, error)) ||
                             (code = check_unit(&late->label_log, &late->row_log, error))))
        return code;
    late->has_begun = true;
    const bool labels = late->gave_labels = label_leads(late, 0, 0);
    struct reader_batch *rest = labels ? &late->label_log.rest : &late->row_log.rest;
    /* The rows of a message all start their wait together, so it spans at most one. */
    size_t count = 0;
    while (count < rest->examples.x.rows &&
           rest->time[count] - rest->time[0] <= late->window * WINDOWS_A_WAIT &&
           label_leads(late, labels ? count : 0, labels ? 0 : count) == labels)
        count++;
    *batch = *rest;
    batch->examples.x.rows = count;
    if (count)
        batch_pass_over(rest, count);
    return SAEW_OK;
}

static bool may_pause(const struct late_log *log)
{
    return log->source && !log->rest.examples.x.rows && source_may_pause(log->source);
}

bool late_may_pause(const late_source *late)
{
    return may_pause(&late->row_log) || may_pause(&late->label_log);
}

static int send_labels(late_source *late, saew_client *client, saew_labels labels,
                       saew_error *error)
{
    double *same = isnan(late->label_value) ? NULL : calloc(labels.count + 1, sizeof *same);
    if (!same && !isnan(late->label_value))
        return error_no_memory(error);
    for (size_t i = 0; same && i < labels.count; i++)
        same[i] = late->label_value;
    labels.y = same ? same : labels.y;
    const int code = saew_client_label(client, &labels, NULL, error);
    late->labels_sent += labels.count;
    free(same);
    return code;
}

int late_send(late_source *late, saew_client *client, const struct reader_batch *batch,
              saew_error *error)
{
    const saew_examples *rows = &batch->examples;
    const double *time = late->window > 0 ? batch->time : NULL;
    if (late->gave_labels)
        return send_labels(late, client, (saew_labels){rows->x.rows, batch->tag, rows->y, time},
                           error);
    const saew_observed observed = {rows->x,      batch->tag,           time,
                                    rows->weight, batch->extras.offset, batch->extras.count};
    return saew_client_observe(client, &observed, NULL, error);
}

void late_note_status(const late_source *late, const json_t *status)
{
    const double unlabelled = late->row_log.latest - late->label_log.latest;
    if (unlabelled > late->window * WINDOWS_A_WAIT && json_object_get(status, "default_label"))
        note("warning: the rows go on for more than a wait after the last label; if %s was cut "
             "short, they have wrongly had the default label",
             late->labels_path);
    note("the model has learned %" PRIu64 " rows, and %" PRIu64 " wait. Of its labels, %" PRIu64
         " found their row, %" PRIu64 " came too late, %" PRIu64 " were repeats and %" PRIu64
         " had no row",
         field_count(status, "step"), field_count(status, "waiting"),
         field_count(status, "matched_labels") + field_count(status, "early_labels"),
         field_count(status, "late_labels"), field_count(status, "repeated_labels"),
         field_count(status, "unknown_labels"));
}
