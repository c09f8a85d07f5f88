/* saew tune: the bilevel tuners, on files. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/choices.h"
#include "clients/cli/output.h"
#include "clients/cli/settings.h"
#include "commands.h"
#include "tune/common/tune.h"
#include "tune_report.h"

static const option_spec common_options[] = {
    {"validation", OPTION_TEXT, "FILE", "rows to tune on; without it, rows are held out"},
    {"folds", OPTION_COUNT, "K",
     "cross-validate on K folds; 1 holds out a fifth (default: 5, or 1 past 10000 rows)"},
    {"loss", OPTION_CHOICE, smooth_loss_choices.text,
     "default: squared, or logistic for text labels"},
    {"unscaled", OPTION_FLAG, NULL, "penalise weights in the file's units, not on scaled features"},
    {"seed", OPTION_COUNT, "N", "of the split and the sampling (default: 0)"},
    {"memory", OPTION_NUMBER, "MIB", "refuse data that needs more (default: 3/4 of the machine's)"},
    {"json", OPTION_FLAG, NULL, "print an export, for create --start and predict --export"},
    {0},
};

static const option_spec lasso_options[] = {
    {"weighted", OPTION_FLAG, NULL, "lasso: tune a penalty for each feature"},
    {"max-nonzero", OPTION_COUNT, "N", "lasso: the most features, beside those to keep"},
    {"keep", OPTION_TEXT, "FEATURE", "lasso: never penalise this feature; may be repeated"},
    {0},
};

static const option_spec groups_options[] = {
    {"task", OPTION_TEXT, "COLUMN", "groups, tasks: what tells the tasks apart (qid in svmlight)"},
    {"groups", OPTION_COUNT, "N", "groups, tasks: the most groups to look for (default: 10)"},
    {"export-task", OPTION_TEXT, "TASK", "groups, tasks: print this task's weights as the model"},
    {"given-groups", OPTION_TEXT, "FILE",
     "groups: use these, a JSON object {FEATURE: GROUP} or an earlier result"},
    {"steps", OPTION_COUNT, "N", "groups: steps of the smooth solver (default: 40)"},
    {"reverse-steps", OPTION_COUNT, "N", "groups: differentiate only the last N (default: all)"},
    {0},
};

static const option_spec wavelet_options[] = {
    {"taps", OPTION_COUNT, "K", "wavelet: the filter's length, even and up to 32 (default: 8)"},
    {"levels", OPTION_COUNT, "N",
     "wavelet: of the transform (default: what a row allows, up to 4)"},
    {"error", OPTION_NUMBER, "SHARE", "wavelet: the relative error to be sparse at (default: 0.1)"},
    {0},
};

static const char *const METHODS[] = {"lasso", "ridge", "groups", "tasks", "wavelet", NULL};

/* The flags that only some methods take. */
static const struct {
    const char *methods, *flag[12];
} OWN_FLAGS[] = {
    {"lasso", {"weighted", "max-nonzero", "keep"}},
    {"groups", {"given-groups", "steps", "reverse-steps"}},
    {"groups and tasks", {"task", "groups", "export-task"}},
    {"wavelet", {"taps", "levels", "error"}},
    {"lasso, ridge, groups and tasks",
     {"folds", "loss", "unscaled", "target", "weight", "offset", "exposure", "count", "cross"}},
};

static const char *method_choice(size_t place)
{
    return METHODS[place];
}

/* The flags that go to the tuner as they are, and the least that each may be. */
static const struct {
    const char *flag, *option;
    uint64_t least;
} COUNTS[] = {
    {"folds", "folds", 1},   {"seed", "seed", 0},     {"max-nonzero", "max_nonzero", 1},
    {"groups", "groups", 1}, {"steps", "steps", 1},   {"reverse-steps", "reverse_steps", 1},
    {"taps", "taps", 1},     {"levels", "levels", 1},
};

static const char *const CONFLICTS[][2] = {
    {"validation", "folds"},
    {"given-groups", "groups"},
    {"given-groups", "steps"},
    {"given-groups", "reverse-steps"},
};

enum {
    MOST_OPTIONS = 24
};

struct request {
    const arguments *given;
    struct tune_input input;
    saew_option option[MOST_OPTIONS];
    size_t count;
    saew_vector features; /* to keep, or with their given groups */
    uint64_t *feature_index;
    double *feature_group;
    json_t *group_names;
};

static int check_belonging(const arguments *given, saew_error *error)
{
    for (size_t k = 0; k < sizeof OWN_FLAGS / sizeof *OWN_FLAGS; k++)
        for (const char *const *flag = OWN_FLAGS[k].flag; *flag; flag++)
            if (argument_given(given, *flag) && !strstr(OWN_FLAGS[k].methods, given->operands[0]))
                return error_set(error, USAGE_ERROR, "--%s is for tune %s only", *flag,
                                 OWN_FLAGS[k].methods);
    return SAEW_OK;
}

static int check_tasks_usage(const arguments *given, saew_error *error)
{
    const char *method = given->operands[0];
    enum loss_kind kind = 0;
    if (loss_from_name(argument_text(given, "loss", ""), &kind) && !LOSSES[kind].quadratic)
        return error_set(error, USAGE_ERROR, "tune %s has the squared loss only", method);
    if (argument_given(given, "task"))
        return SAEW_OK;
    if (argument_given(given, "export-task"))
        return error_set(error, USAGE_ERROR, "--export-task needs --task");
    if (!strcmp(method, "tasks"))
        return error_set(error, USAGE_ERROR, "tune tasks needs --task, to tell the tasks apart");
    if (!argument_given(given, "given-groups"))
        return error_set(error, USAGE_ERROR,
                         "tune groups needs --task, to find groups by comparing tasks, or "
                         "--given-groups");
    return SAEW_OK;
}

static int check_wavelet_usage(const arguments *given, saew_error *error)
{
    const uint64_t taps = argument_count(given, "taps", 2);
    const double share = argument_number(given, "error", 0.5);
    if (taps % 2 || taps < 2 || taps > MOST_TAPS)
        return error_set(error, USAGE_ERROR,
                         "--taps must be even, as an orthogonal filter's are, and from 2 to %d",
                         MOST_TAPS);
    if (!(share > 0 && share < 1))
        return error_set(error, USAGE_ERROR, "--error must be above 0 and below 1");
    return SAEW_OK;
}

/* All that can be refused before a large file is read. */
static int check_usage(const arguments *given, saew_error *error)
{
    const char *method = given->operands[0];
    size_t place;
    if (!choices_find(method_choice, method, &place))
        return error_set(error, USAGE_ERROR, "the method is %s, not '%s'",
                         choices_in_words(method_choice).text, method);
    if (check_belonging(given, error) || check_wavelet_usage(given, error))
        return USAGE_ERROR;
    for (size_t k = 0; k < sizeof COUNTS / sizeof *COUNTS; k++) {
        const uint64_t count = argument_count(given, COUNTS[k].flag, 1);
        if (count < COUNTS[k].least || count > INT32_MAX)
            return error_set(error, USAGE_ERROR, "--%s must be from %d to %d", COUNTS[k].flag,
                             (int)COUNTS[k].least, INT32_MAX);
    }
    for (size_t k = 0; k < sizeof CONFLICTS / sizeof *CONFLICTS; k++)
        if (argument_given(given, CONFLICTS[k][0]) && argument_given(given, CONFLICTS[k][1]))
            return error_set(error, USAGE_ERROR, "give --%s or --%s, not both", CONFLICTS[k][0],
                             CONFLICTS[k][1]);
    if (argument_number(given, "memory", 1) <= 0)
        return error_set(error, USAGE_ERROR, "--memory must be above 0");
    const bool has_tasks = !strcmp(method, "groups") || !strcmp(method, "tasks");
    return has_tasks ? check_tasks_usage(given, error) : SAEW_OK;
}

static void add(struct request *request, saew_option option)
{
    request->option[request->count++] = option;
}

static int add_features(struct request *request, const char *name, size_t most, saew_error *error)
{
    request->feature_index = calloc(most + 1, sizeof *request->feature_index);
    request->feature_group = calloc(most + 1, sizeof *request->feature_group);
    request->features = (saew_vector){0, request->feature_group, request->feature_index, NULL};
    add(request, (saew_option){name, .vector = &request->features});
    return request->feature_index && request->feature_group ? SAEW_OK : error_no_memory(error);
}

static int add_keep(struct request *request, saew_error *error)
{
    const struct map *features = &request->input.features;
    int code = add_features(request, "keep", features->count, error);
    struct buffer typed = {0}, folded = {0};
    size_t position = 0;
    for (const char *text; !code && (text = argument_next(request->given, "keep", &position));) {
        bool found = false;
        text_fold(text_of(text), &typed);
        for (uint32_t slot = 0; slot < features->count; slot++) {
            if (features->named
                    ? !keep_names(buffer_text(&typed), text_fold(map_name(features, slot), &folded))
                    : slot != tune_find(features, text, strlen(text)))
                continue;
            found = true;
            request->feature_group[slot] = 1;
        }
        if (!found)
            code = error_set(error, SAEW_INVALID, "--keep: no row has the feature '%s'", text);
    }
    for (uint32_t slot = 0; !code && slot < features->count; slot++)
        if (request->feature_group[slot] != 0)
            request->feature_index[request->features.size++] = slot;
    if (typed.failed || folded.failed)
        code = error_no_memory(error);
    buffer_free(&typed);
    buffer_free(&folded);
    return code;
}

/* `numbers` holds the number of each group so far, under the group's JSON text. */
static int place_feature(struct request *request, uint32_t slot, json_t *group, json_t *numbers,
                         saew_error *error)
{
    char *key = json_dumps(group, JSON_ENCODE_ANY);
    if (!json_object_get(numbers, key))
        json_object_set_new(numbers, key, json_real((double)json_object_size(numbers)));
    const json_t *number = json_object_get(numbers, key);
    free(key);
    if (!number || json_array_set(request->group_names, slot, group))
        return error_no_memory(error);
    request->feature_index[request->features.size] = slot;
    request->feature_group[request->features.size++] = json_real_value(number);
    return SAEW_OK;
}

static int place_features(struct request *request, json_t *groups, saew_error *error)
{
    const struct map *features = &request->input.features;
    int code = add_features(request, "given_groups", json_object_size(groups), error);
    json_t *numbers = json_object(), *group;
    request->group_names = json_array();
    for (size_t slot = 0; slot < features->count; slot++)
        json_array_append_new(request->group_names, json_null());
    const char *feature, *first_unknown = NULL;
    size_t unknown = 0;
    json_object_foreach(groups, feature, group)
    {
        const uint32_t slot = tune_find(features, feature, strlen(feature));
        if (!code && !json_is_string(group) && !json_is_number(group) && !json_is_null(group))
            code = error_set(error, SAEW_INVALID, "the group of '%s' must be a name or a number",
                             feature);
        if (slot == MAP_ABSENT && !unknown++)
            first_unknown = feature;
        if (!code && slot != MAP_ABSENT && !json_is_null(group))
            code = place_feature(request, slot, group, numbers, error);
    }
    json_decref(numbers);
    if (!code && !request->features.size)
        return error_set(error, SAEW_INVALID,
                         "it must be an object {FEATURE: GROUP} that names features of the data");
    if (!code && unknown)
        note("no row has %zu of the given features, such as '%s'", unknown, first_unknown);
    return code;
}

static int add_given_groups(struct request *request, const char *path, saew_error *error)
{
    json_error_t problem;
    json_t *file = json_load_file(path, JSON_REJECT_DUPLICATES, &problem);
    if (!file && json_error_code(&problem) == json_error_cannot_open_file)
        return error_set(error, SAEW_INVALID, "%s", problem.text);
    if (!file)
        return error_set(error, SAEW_INVALID, "%s: line %d: %s", path, problem.line, problem.text);
    json_t *earlier = json_object_get(file, "groups");
    const int code = place_features(request, json_is_object(earlier) ? earlier : file, error);
    json_decref(file);
    return code ? error_wrap(error, code, "%s", path) : SAEW_OK;
}

static int add_options(struct request *request, saew_error *error)
{
    const arguments *given = request->given;
    const struct tune_input *input = &request->input;
    if (!input->are_signals)
        add(request, (saew_option){"loss", .text = input->loss});
    add(request, (saew_option){"memory", .number = fmax(input->memory_left, 1)});
    if (argument_given(given, "unscaled"))
        add(request, (saew_option){"unscaled", .number = 1});
    if (argument_given(given, "error"))
        add(request, (saew_option){"error", .number = argument_number(given, "error", 0)});
    for (size_t k = 0; k < sizeof COUNTS / sizeof *COUNTS; k++)
        if (argument_given(given, COUNTS[k].flag))
            add(request, (saew_option){COUNTS[k].option,
                                       .number = (double)argument_count(given, COUNTS[k].flag, 0)});
    if (argument_given(given, "weighted"))
        add(request, (saew_option){"weighted", .number = 1});
    if (argument_given(given, "task"))
        add(request, (saew_option){"task", .vector = &input->train.task});
    if (argument_given(given, "task") && argument_given(given, "validation"))
        add(request, (saew_option){"validation_task", .vector = &input->validation.task});
    const saew_option by_row[] = {{"offset", .vector = &input->train.offset},
                                  {"count", .vector = &input->train.count},
                                  {"validation_offset", .vector = &input->validation.offset},
                                  {"validation_count", .vector = &input->validation.count}};
    for (size_t k = 0; k < sizeof by_row / sizeof *by_row; k++)
        if (by_row[k].vector->value)
            add(request, by_row[k]);
    const char *task = argument_text(given, "export-task", NULL);
    if (task && tune_find(&input->tasks, task, strlen(task)) == MAP_ABSENT)
        return error_set(error, SAEW_INVALID, "--export-task: no row has the task '%s'", task);
    if (argument_given(given, "given-groups"))
        return add_given_groups(request, argument_text(given, "given-groups", NULL), error);
    return argument_given(given, "keep") ? add_keep(request, error) : SAEW_OK;
}

static int show_progress(void *context, double fraction_done, double validation_loss)
{
    (void)context;
    if (isfinite(validation_loss))
        progress_show(fraction_done, "tuning: validation loss %.6g", validation_loss);
    else
        progress_show(fraction_done, "tuning");
    return 0;
}

static int run(const arguments *given, saew_error *error)
{
    int code = check_usage(given, error);
    if (code)
        return code;
    struct request request = {.given = given};
    const struct tune_input *input = &request.input;
    saew_tuning *tuning = NULL;
    code = tune_input_read(&request.input, given, error);
    if (!code)
        code = add_options(&request, error);
    if (!code)
        code = saew_tune(&tuning, given->operands[0], &input->train.examples,
                         argument_given(given, "validation") ? &input->validation.examples : NULL,
                         request.option, request.count, show_progress, NULL, error);
    if (!code)
        code = tune_report(tuning, input, given, request.group_names, error);
    if (code == SAEW_LIMIT || code == SAEW_NO_MEMORY)
        note("tune holds all rows in memory: give it fewer or a larger --memory, or use saew fit, "
             "which streams");
    saew_tuning_free(tuning);
    free(request.feature_index);
    free(request.feature_group);
    json_decref(request.group_names);
    tune_input_free(&request.input);
    return code;
}

const command tune_command = {
    .name = "tune",
    .summary = "tune penalties, groups of features or of tasks, or a wavelet",
    .operands = "lasso|ridge|groups|tasks|wavelet FILE...",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .description =
        "Fits a penalised model to files held in memory, and tunes the penalty by following the "
        "gradient of the validation loss. It needs no daemon. Without --validation it holds rows "
        "out, and then refits on all of them.\n"
        "lasso finds the few features that matter. ridge keeps every feature and tunes how much "
        "each is shrunk. groups finds which features act together across many related regression "
        "tasks, or fits the group Lasso for groups that you give. tasks finds which tasks belong "
        "together, and fits a model for each.\n"
        "wavelet takes each row as a signal, and learns the orthogonal filter in which they are "
        "sparsest.",
    .example = "saew tune lasso wine.csv --target quality --json > start.json\n"
               "saew tune ridge train.svm --validation later.svm --loss logistic\n"
               "saew tune groups sales.csv --target sold --task shop\n"
               "saew tune tasks sales.csv --target sold --task shop --json > shops.json\n"
               "saew tune wavelet days.csv --ignore date --taps 6",
    .options = {common_options, lasso_options, groups_options, wavelet_options, file_options},
    .run = run,
};
