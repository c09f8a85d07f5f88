/* saew predict: one prediction a row, from a daemon's model or from an export. */
#include <unistd.h>

#include "clients/cli/connection.h"
#include "clients/cli/margins.h"
#include "clients/cli/output.h"
#include "commands.h"

typedef struct predictor {
    saew_client *client; /* NULL with --export */
    loaded_export model;
    struct margins margins;
    bool as_json, skips_bad_rows;
} predictor;

static json_t *json_of_name(saew_name name)
{
    return json_stringn(name.text, name.length);
}

static int print_class(const predictor *from, const struct reader_batch *batch, size_t row,
                       const saew_classes *classes, const double *probability, saew_error *error)
{
    const saew_name tag = batch->tag ? batch->tag[row] : (saew_name){0};
    const saew_name likeliest = classes->name[softmax_likeliest(probability, classes->count)];
    if (!from->as_json) {
        print_text(stdout, likeliest.text, likeliest.length);
        fputs(tag.length ? " " : "", stdout);
        print_text(stdout, tag.text, tag.length);
        putchar('\n');
        return SAEW_OK;
    }
    json_t *by_class = json_object();
    for (size_t k = 0; k < classes->count; k++)
        json_object_setn_new(by_class, classes->name[k].text, classes->name[k].length,
                             json_real(probability[k]));
    return print_json_line(json_pack("{sI so so so*}", "line", (json_int_t)batch->line[row],
                                     "prediction", json_of_name(likeliest), "probabilities",
                                     by_class, "tag", tag.length ? json_of_name(tag) : NULL),
                           error);
}

static int print_prediction(const predictor *from, const struct reader_batch *batch, size_t row,
                            double value, saew_error *error)
{
    const saew_name tag = batch->tag ? batch->tag[row] : (saew_name){0};
    if (from->as_json)
        return print_json_line(json_pack("{sI so? so*}", "line", (json_int_t)batch->line[row],
                                         "prediction", json_real(value), "tag",
                                         tag.length ? json_of_name(tag) : NULL),
                               error);
    printf("%.15g%s", value, tag.length ? " " : "");
    print_text(stdout, tag.text, tag.length);
    putchar('\n');
    return SAEW_OK;
}

static int predict_batch(predictor *from, const struct reader_batch *batch, saew_error *error)
{
    const saew_matrix *x = &batch->examples.x;
    const saew_reply *reply = NULL;
    int code = from->client
                   ? saew_client_predict_with(from->client, x, batch->extras.offset, &reply, error)
                   : SAEW_OK;
    const struct linear *own = from->model.models;
    const saew_classes classes =
        reply ? reply->classes : (saew_classes){.count = own->outputs, .name = own->classes};
    if (!code && from->model.classes && !classes.count)
        return error_set(error, SAEW_INVALID, "this model has no classes yet");
    double *margin = from->margins.margin;
    for (size_t row = 0; !code && row < x->rows; row++) {
        if (!reply || !from->margins.scratch.met_a_weight)
            code = margins_of_row(&from->margins, &from->model, batch, row, error);
        if (code == SAEW_INVALID && from->skips_bad_rows) {
            note("skipped %s", error->message);
            code = SAEW_OK;
        } else if (!code && from->model.classes) {
            if (!reply)
                softmax(margin, classes.count);
            code = print_class(from, batch, row, &classes,
                               reply ? reply->probabilities + row * classes.count : margin, error);
        } else if (!code) {
            code = print_prediction(
                from, batch, row,
                reply ? reply->vector.value[row]
                      : link_prediction(from->model.link, from->model.loss, *margin),
                error);
        }
    }
    return code ? code : output_flush(error);
}

static int predict_all(predictor *from, row_source *source, saew_error *error)
{
    struct reader_batch batch;
    int code = margins_match(&from->model, source, error);
    while (!code && !(code = source_next(source, &batch, error)) && batch.examples.x.rows)
        code = predict_batch(from, &batch, error);
    const struct reader_counts counts = source_counts(source);
    file_note_left_out(counts);
    if (!code && !from->client)
        export_warn_if_empty(from->model.weights.size);
    if (!code && counts.rows)
        margins_warn_if_unmet(&from->margins, &from->model);
    return code;
}

/* The status tells the client the limit on a message, and the export tells how to read the file. */
static int meet_model(predictor *from, saew_error *error)
{
    json_t *status = NULL;
    const int code = ask_status(from->client, NULL, &status, error);
    json_decref(status);
    return code ? code : fetch_export(from->client, &from->model, error);
}

static int run(const arguments *given, saew_error *error)
{
    const char *path = argument_text(given, "export", NULL);
    if (!path && !given->operand_count)
        return error_set(error, USAGE_ERROR, "expected a MODEL, or --export FILE");
    predictor from = {.as_json = argument_given(given, "json"),
                      .skips_bad_rows = argument_given(given, "skip-bad-rows"),
                      .model.takes_tasks = true};
    int code = path ? export_load(&from.model, path, error)
                    : open_client(&from.client, given, given->operands[0], error);
    if (!code && !path)
        code = meet_model(&from, error);
    if (code && !path && !access(given->operands[0], F_OK))
        note("'%s' is a file, where a model's name is expected; an export goes after --export",
             given->operands[0]);
    row_source source = {.options = file_options_given(given)};
    source.options.features_only = source.options.live = true;
    const size_t first_file = path ? 0 : 1;
    if (!code) {
        export_guide_reader(&from.model, &source.options);
        code = source_open(&source, given->operands + first_file, given->operand_count - first_file,
                           error);
    }
    if (!code)
        code = predict_all(&from, &source, error);
    source_close(&source);
    margins_free(&from.margins);
    export_free(&from.model);
    saew_client_free(from.client);
    return code;
}

static const option_spec options[] = {
    {"export", OPTION_TEXT, "FILE",
     "in place of MODEL, and with no daemon: what get, fit or tune printed with --json"},
    {"json", OPTION_FLAG, NULL,
     "print JSON lines, each with its row's line number, and any classes' probabilities"},
    {0},
};

const command predict_command = {
    .name = "predict",
    .summary = "predict for each row, with a daemon's model or an export",
    .operands = "[MODEL] [FILE...]",
    .max_operands = SIZE_MAX,
    .description = "Prints one prediction a row, followed by the row's tag if it has one. With the "
                   "logistic loss it is the probability of the positive label, and with the "
                   "multinomial loss the likeliest class. Labels are not "
                   "needed, and nothing is learned. With no FILE, or with -, it reads standard "
                   "input.",
    .example = "saew predict clicks tuesday.svm.gz\n"
               "saew predict --export model.json new-wines.csv",
    .options = {options, file_options, daemon_options},
    .run = run,
};
