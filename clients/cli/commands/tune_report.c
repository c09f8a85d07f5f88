#include "tune_report.h"

#include <stdlib.h>
#include <string.h>

#include "clients/cli/output.h"
#include "clients/cli/weight_table.h"
#include "tune/common/tune.h"

/* A model that lowers the intercept's loss by less than this share may owe its gain to chance. */
static const double SLIGHT_GAIN = 0.01;

struct report {
    const saew_tuning *tuning;
    const struct tune_input *input;
    json_t *json;
    int failed; /* for want of memory */
};

static saew_vector result_named(const struct report *report, const char *name)
{
    saew_vector result = {0};
    saew_tuning_result(report->tuning, name, &result, NULL);
    return result;
}

static void put(struct report *report, json_t *object, const char *key, json_t *value)
{
    report->failed |= json_object_set_new(object, key, value);
}

/* {FEATURE: VALUE} for `count` entries from `first`. */
static json_t *by_feature(struct report *report, saew_vector vector, size_t first, size_t count)
{
    json_t *object = json_object();
    for (size_t k = first; k < first + count; k++)
        report->failed |= tune_set(object, &report->input->features, (uint32_t)vector.index[k],
                                   json_real(vector.value[k]));
    return object;
}

/* Each task's model goes under `tasks`. The only one, or the chosen one, is also the export's own.
 */
static void add_models(struct report *report, uint32_t chosen)
{
    const saew_vector weights = result_named(report, "weights");
    const saew_vector intercepts = result_named(report, "intercept");
    const saew_vector sizes = result_named(report, "task_sizes");
    const struct map *names = &report->input->tasks;
    json_t *tasks = json_object();
    for (size_t t = 0, first = 0; t < sizes.size; first += (size_t)sizes.value[t++]) {
        json_t *model = json_pack("{sf so}", "intercept", intercepts.value[t], "weights",
                                  by_feature(report, weights, first, (size_t)sizes.value[t]));
        if (t == chosen || sizes.size == 1)
            report->failed |= json_object_update(report->json, model);
        if (names->count)
            report->failed |= tune_set(tasks, names, (uint32_t)t, json_incref(model));
        json_decref(model);
    }
    if (names->count)
        put(report, report->json, "tasks", json_incref(tasks));
    json_decref(tasks);
}

/* Groups that were found are numbered from 1. A feature outside the given ones has null. */
static void add_groups(struct report *report, const json_t *group_names)
{
    const saew_vector groups = result_named(report, "groups");
    const struct map *members = groups.index ? &report->input->features : &report->input->tasks;
    json_t *object = json_object();
    for (size_t k = 0; k < groups.size; k++) {
        const size_t slot = groups.index ? groups.index[k] : k;
        json_t *group = group_names ? json_incref(json_array_get(group_names, slot))
                                    : json_integer((json_int_t)groups.value[k] + 1);
        report->failed |= tune_set(object, members, (uint32_t)slot, group);
    }
    put(report, report->json, "groups", object);
}

static void add_figures(struct report *report, const char *method)
{
    static const char *const NUMBERS[] = {"validation_loss", "baseline_loss", "penalty"};
    const struct tune_input *input = report->input;
    put(report, report->json, "method", json_string(method));
    if (!input->are_signals) {
        put(report, report->json, "loss", json_string(input->loss));
        put(report, report->json, "coordinates",
            json_string(input->features.named ? "name" : "index"));
    }
    put(report, report->json, "rows", json_integer((json_int_t)input->train.examples.x.rows));
    put(report, report->json, "folds",
        json_integer((json_int_t)*result_named(report, "folds").value));
    for (size_t k = 0; k < sizeof NUMBERS / sizeof *NUMBERS; k++)
        put(report, report->json, NUMBERS[k], json_real(*result_named(report, NUMBERS[k]).value));
}

static void add_filter(struct report *report)
{
    const saew_vector filter = result_named(report, "filter");
    json_t *taps = json_array();
    for (size_t k = 0; k < filter.size; k++)
        report->failed |= json_array_append_new(taps, json_real(filter.value[k]));
    put(report, report->json, "length", json_integer((json_int_t)report->input->features.count));
    put(report, report->json, "levels",
        json_integer((json_int_t)*result_named(report, "levels").value));
    put(report, report->json, "error", json_real(*result_named(report, "error").value));
    put(report, report->json, "filter", taps);
}

static double figure(const struct report *report, const char *name)
{
    return json_number_value(json_object_get(report->json, name));
}

static void print_summary(const struct report *report)
{
    const double folds = figure(report, "folds");
    const size_t others = report->input->validation.examples.x.rows;
    printf("%.0f rows, validated on ", figure(report, "rows"));
    if (folds == 0)
        printf("%zu other%s\n", others, others == 1 ? "" : "s");
    else if (report->tuning->set_aside)
        printf("a fifth of them that tuning left aside\n");
    else if (folds == 1)
        printf("a fifth of them\n");
    else
        printf("%.0f folds\n", folds);
    if (report->input->are_signals)
        printf("%.4g of %.0f coefficients keep the error to %g%% at %.0f level%s, against %.4g "
               "with Haar's filter\n",
               figure(report, "validation_loss"), figure(report, "length"),
               100 * figure(report, "error"), figure(report, "levels"),
               plural((uint64_t)figure(report, "levels")), figure(report, "baseline_loss"));
    else
        printf("validation %s loss %.6g, against %.6g with no feature\n", report->input->loss,
               figure(report, "validation_loss"), figure(report, "baseline_loss"));
}

/* One line a group, in the order of their first members. */
static int print_groups(const struct report *report, saew_error *error)
{
    json_t *members = json_object(), *group, *list;
    const char *feature, *label;
    int failed = !members;
    json_object_foreach(json_object_get(report->json, "groups"), feature, group)
    {
        char *dumped = json_is_string(group) ? NULL : json_dumps(group, JSON_ENCODE_ANY);
        label = json_is_null(group) ? "(each alone)" : dumped ? dumped : json_string_value(group);
        if (!json_object_get(members, label))
            failed |= json_object_set_new(members, label, json_array());
        failed |= json_array_append_new(json_object_get(members, label), json_string(feature));
        free(dumped);
    }
    printf("penalty %.4g\n\ngroup: %s\n", figure(report, "penalty"),
           result_named(report, "groups").index ? "features" : "tasks");
    json_object_foreach(members, label, list)
    {
        print_text(stdout, label, strlen(label));
        for (size_t k = 0; k < json_array_size(list); k++) {
            const json_t *name = json_array_get(list, k);
            fputs(k ? ", " : ": ", stdout);
            print_text(stdout, json_string_value(name), json_string_length(name));
        }
        putchar('\n');
    }
    json_decref(members);
    return failed ? error_no_memory(error) : SAEW_OK;
}

static int print_table(const struct report *report, bool has_penalties, saew_error *error)
{
    const json_t *weights = json_object_get(report->json, "weights");
    progress_clear();
    print_summary(report);
    if (json_object_get(report->json, "groups")) {
        const int code = print_groups(report, error);
        if (code || !weights)
            return code;
        putchar('\n');
    } else {
        printf(has_penalties
                   ? "a penalty for each feature (see --json); the best common one is %.4g\n"
                   : "penalty %.4g\n",
               figure(report, "penalty"));
    }
    printf("%zu of %zu features, intercept %.6g\n\n", json_object_size(weights),
           result_named(report, "penalties").size, figure(report, "intercept"));
    return weight_table_print(report->json, false, error);
}

static int print_filter(const struct report *report)
{
    const saew_vector filter = result_named(report, "filter");
    progress_clear();
    print_summary(report);
    printf("threshold %.4g\n\nlow-pass filter\n", figure(report, "penalty"));
    for (size_t k = 0; k < filter.size; k++)
        printf("% .16f\n", filter.value[k]);
    return SAEW_OK;
}

static int report_wavelet(struct report *report, bool as_json, saew_error *error)
{
    add_filter(report);
    const int code = report->failed ? error_no_memory(error)
                     : as_json      ? print_json(json_incref(report->json), error)
                                    : print_filter(report);
    json_decref(report->json);
    return code;
}

int tune_report(const saew_tuning *tuning, const struct tune_input *input, const arguments *given,
                const json_t *group_names, saew_error *error)
{
    const char *method = given->operands[0], *task = argument_text(given, "export-task", NULL);
    const bool has_penalties = !strcmp(method, "ridge") || argument_given(given, "weighted");
    struct report report = {tuning, input, json_object(), 0};
    add_figures(&report, method);
    if (input->are_signals)
        return report_wavelet(&report, argument_given(given, "json"), error);
    if (result_named(&report, "groups").size)
        add_groups(&report, group_names);
    if (argument_given(given, "task"))
        put(&report, report.json, "task", json_string(argument_text(given, "task", NULL)));
    add_models(&report, task ? tune_find(&input->tasks, task, strlen(task)) : MAP_ABSENT);
    const saew_vector penalties = result_named(&report, "penalties");
    if (has_penalties)
        put(&report, report.json, "penalties", by_feature(&report, penalties, 0, penalties.size));
    if (input->schema)
        put(&report, report.json, "layout", json_incref(input->schema));

    if (!report.failed &&
        figure(&report, "validation_loss") > (1 - SLIGHT_GAIN) * figure(&report, "baseline_loss"))
        note("warning: little or nothing to learn from: the features lower the validation loss by "
             "less than %g%%",
             100 * SLIGHT_GAIN);
    const int code = report.failed                   ? error_no_memory(error)
                     : argument_given(given, "json") ? print_json(json_incref(report.json), error)
                                                     : print_table(&report, has_penalties, error);
    json_decref(report.json);
    return code;
}
