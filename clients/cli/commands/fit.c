/* saew fit: the daemon's learner, in this process. */
#include <inttypes.h>

#include "ahead.h"
#include "clients/cli/copies.h"
#include "clients/cli/output.h"
#include "clients/cli/settings.h"
#include "clients/cli/shuffle.h"
#include "clients/cli/source.h"
#include "clients/cli/weight_table.h"
#include "clients/client/rows.h"
#include "commands.h"
#include "model/host.h"

enum {
    /* Rows learned between two looks at whether a refit is due. Early refits come close together,
     * so a stretch is as long as all the rows before it, within these bounds. */
    SHORTEST_STRETCH = 64,
    LONGEST_STRETCH = 1024,
};

static int show_refit(void *context, double fraction_done, double validation_loss)
{
    (void)validation_loss;
    progress_show(fraction_done, "refitting after %" PRIu64 " rows", saew_model_step(context));
    return 0;
}

/* Rows with nothing to refit, such as those of one class, leave the online estimate standing. */
static int refit(saew_model *model, saew_error *error)
{
    const int code = model_refit(model, show_refit, model, error);
    return code == SAEW_INVALID ? SAEW_OK : code;
}

static size_t stretch_length(uint64_t step, size_t rows_left)
{
    const size_t length = step < SHORTEST_STRETCH  ? SHORTEST_STRETCH
                          : step < LONGEST_STRETCH ? step
                                                   : LONGEST_STRETCH;
    return length < rows_left ? length : rows_left;
}

static int learn_stretch(saew_model *model, read_ahead *ahead, const saew_examples *examples,
                         const saew_extras *extras, const uint32_t *found, saew_error *error)
{
    ahead_lock_model(ahead);
    const int code = model_prepare_found(model, examples, extras, found, error);
    ahead_unlock_model(ahead);
    if (code)
        return code;
    model_commit(model, NULL);
    return model_refit_pays(model, false) ? refit(model, error) : SAEW_OK;
}

static int learn_batch(saew_model *model, read_ahead *ahead, const ahead_batch *batch,
                       struct row_builder *copies, saew_error *error)
{
    saew_examples examples = batch->examples;
    saew_extras all_extras = batch->extras;
    const uint32_t *found = copies && all_extras.count ? NULL : batch->found;
    if (copies && !copies_make(copies, &examples, &all_extras))
        return error_no_memory(error);
    const size_t rows = examples.x.rows;
    for (size_t first = 0, length = 0; first < rows; first += length) {
        uint64_t indptr[LONGEST_STRETCH + 1];
        length = stretch_length(saew_model_step(model), rows - first);
        const saew_examples stretch = rows_slice(&examples, first, length, indptr);
        const saew_extras extras = extras_from(all_extras, first);
        const int code =
            learn_stretch(model, ahead, &stretch, &extras,
                          found ? found + matrix_row_start(&examples.x, first) : NULL, error);
        if (code)
            return code;
    }
    struct model_status status;
    model_status(model, &status);
    progress_show(batch->fraction, "%" PRIu64 " rows, loss %.5g", status.step, status.recent_loss);
    return SAEW_OK;
}

static int read_batch(void *context, struct row_builder *rows, ahead_batch *batch,
                      saew_error *error)
{
    row_source *source = context;
    struct reader_batch read;
    const int code = source_next(source, &read, error);
    if (code || !read.examples.x.rows)
        return code;
    *batch = (ahead_batch){read.examples, read.extras, NULL, file_fraction(source_counts(source))};
    reader_swap_rows(source->reader, rows);
    return SAEW_OK;
}

struct shuffled_rows {
    struct shuffle shuffle;
    const struct class_list *classes;
};

static int take_batch(void *context, struct row_builder *rows, ahead_batch *batch,
                      saew_error *error)
{
    struct shuffled_rows *all = context;
    const int code = shuffle_take(&all->shuffle, rows, error);
    *batch = (ahead_batch){row_builder_examples(rows), row_builder_extras(rows), NULL,
                           (double)all->shuffle.rows_taken / (double)all->shuffle.rows};
    batch->extras.classes = all->classes->count ? all->classes->name : NULL;
    batch->extras.class_count = all->classes->count;
    return code;
}

static int read_into_shuffle(row_source *source, struct shuffle *shuffle, saew_error *error)
{
    read_ahead *ahead = NULL;
    const ahead_batch *batch = NULL;
    int code = ahead_start(&ahead, read_batch, source, NULL, error);
    while (!code && !(code = ahead_next(ahead, &batch, error)) && batch->examples.x.rows) {
        code = shuffle_add(shuffle, &batch->examples, &batch->extras, error);
        progress_show(batch->fraction, "reading, %" PRIu64 " rows", shuffle->rows);
    }
    ahead_stop(ahead);
    return code;
}

static int learn_batches(saew_model *model, batch_maker *make, void *context, bool keeps_rows,
                         saew_error *error)
{
    struct row_builder copies = {0};
    read_ahead *ahead = NULL;
    const ahead_batch *batch = NULL;
    int code = ahead_start(&ahead, make, context, model, error);
    while (!code && !(code = ahead_next(ahead, &batch, error)) && batch->examples.x.rows)
        code = learn_batch(model, ahead, batch, keeps_rows ? NULL : &copies, error);
    ahead_stop(ahead);
    row_builder_free(&copies);
    return code;
}

static int learn_all(saew_model *model, row_source *source, const arguments *given,
                     saew_error *error)
{
    const bool keeps_rows = settings_keep_rows(given);
    struct shuffled_rows all = {.classes = &source->classes};
    int code = SAEW_OK;
    if (argument_given(given, "in-order"))
        code = learn_batches(model, read_batch, source, keeps_rows, error);
    else if (!(code = read_into_shuffle(source, &all.shuffle, error)))
        code = learn_batches(model, take_batch, &all, keeps_rows, error);
    shuffle_free(&all.shuffle);
    if (code)
        return code;
    file_note_left_out(source_counts(source));
    if (!saew_model_step(model))
        return error_set(error, SAEW_INVALID, "there is no labelled row to learn from");
    return model_refit_pays(model, true) ? refit(model, error) : SAEW_OK;
}

static json_t *describe(const struct model_status *status, const row_source *source)
{
    json_t *warnings = json_array();
    for (size_t i = 0; i < status->warning_count; i++)
        json_array_append_new(warnings, json_string(status->warning[i]));
    json_t *tau = loss_entry(status->loss)->has_tau ? json_real(status->loss.tau) : NULL;
    return json_pack("{sI sI so? so so*}", "rows", (json_int_t)status->step, "skipped_rows",
                     (json_int_t)source_counts(source).skipped, "progressive_loss",
                     json_real(status->progressive_loss), "warnings", warnings, "tau", tau);
}

static int report(saew_model *model, const row_source *source, const arguments *given,
                  saew_error *error)
{
    struct model_status status;
    model_status(model, &status);
    for (size_t i = 0; i < status.warning_count; i++)
        note("warning: %s", status.warning[i]);
    saew_vector weights;
    double intercept = 0;
    saew_classes classes;
    saew_detail detail;
    int code = saew_model_classes(model, &classes, error);
    if (!code)
        code = saew_model_estimate_with(model, &weights, &intercept, &detail, error);
    saew_vector factors;
    if (code || (code = saew_model_factors(model, &factors, error)))
        return code;
    export_warn_if_empty(weights.size);
    const char *loss = loss_name(status.loss.kind);
    /* One output's many weights go straight into the table; the first gives their kind. */
    saew_vector listed = weights;
    listed.size = classes.count || argument_given(given, "json") ? weights.size : weights.size > 0;
    json_t *result = export_estimate(describe(&status, source), loss, intercept, &listed);
    result = export_with_factors(result, &factors);
    if (classes.count)
        result = export_by_class(result, &classes, &weights);
    result = export_with_detail(result, &classes, &listed, &detail);
    if (!result)
        return error_no_memory(error);
    if (argument_given(given, "json")) {
        json_object_set_new(result, "layout", reader_schema(source->reader));
        return print_json(result, error);
    }
    progress_clear();
    printf("%" PRIu64 " row%s, progressive %s loss %.6g\n%zu of %zu features, %s\n\n", status.step,
           plural(status.step), loss, status.progressive_loss,
           classes.count ? json_object_size(json_object_get(result, "weights")) : weights.size,
           status.features, export_summary(result).text);
    const bool detailed = argument_given(given, "detail");
    code = classes.count ? weight_table_print(result, detailed, error)
                         : weight_table_print_entries(result, &weights, &detail, detailed, error);
    json_decref(result);
    return code;
}

static int run(const arguments *given, saew_error *error)
{
    if (argument_given(given, "label-wait"))
        return error_set(error, USAGE_ERROR,
                         "rows wait for labels only in a daemon: use saew feed");
    model_settings settings = {0};
    row_source source = {.options = file_options_given(given)};
    saew_model *model = NULL;
    int code = settings_begin(&settings, given, error);
    source.options.loss = settings.loss;
    if (!code && settings.start.json)
        export_guide_reader(&settings.start, &source.options);
    if (!code)
        code = source_open(&source, given->operands, given->operand_count, error);
    if (!code) {
        settings.loss = source_loss(&source);
        settings.source = &source;
        code = settings_finish(&settings, given, reader_has_names(source.reader), error);
    }
    if (!code && (code = saew_model_new(&model, settings.list, settings.count, error)))
        code = code == SAEW_INVALID ? USAGE_ERROR : code;
    if (!code)
        code = learn_all(model, &source, given, error);
    if (!code)
        code = report(model, &source, given, error);
    saew_model_free(model);
    source_close(&source);
    settings_release(&settings);
    return code;
}

static const option_spec options[] = {
    {"json", OPTION_FLAG, NULL, "print an export, for predict --export and --start"},
    {"in-order", OPTION_FLAG, NULL, "the rows are a time series: later ones count for more"},
    {"detail", OPTION_FLAG, NULL, DETAIL_HELP},
    {0},
};

const command fit_command = {
    .name = "fit",
    .summary = "learn from files, with no daemon, and print the weights",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .description =
        "Learns from the rows of svmlight, CSV, Vowpal Wabbit or JSON Lines files, plain "
        "or gzipped, in one pass, with the daemon's own learner. It prints the weights "
        "that are not zero, in the file's own names and units. A terminal has the most important "
        "first, each with a 95% interval. The order of the rows does not matter, because they are "
        "shuffled first, through $TMPDIR if they take over 32 MiB. A FILE of - is standard input.",
    .example = "saew fit wine.csv --target quality\n"
               "saew fit clicks.svm.gz --loss logistic --json > model.json",
    .options = {options, file_options, model_options},
    .run = run,
};
