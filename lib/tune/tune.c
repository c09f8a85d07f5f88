/* saew_tune(): the methods by name, and their options. */
#include "tune/common/tune.h"

#include "base/choices.h"
#include "base/error.h"
#include "loss/loss.h"

enum method {
    LASSO = 1,
    RIDGE = 2,
    GROUPS = 4,
    TASKS = 8,
    WAVELET = 16,
    REGRESSIONS = LASSO | RIDGE | GROUPS | TASKS,
    ANY = ~0,
};

enum kind {
    LOSS,   /* enum loss_kind */
    FLAG,   /* bool */
    COUNT,  /* size_t, at least 1 */
    SEED,   /* uint64_t */
    AMOUNT, /* double, above 0 */
    VALUES, /* const saew_vector * */
    BY_ROW, /* const double *, one for each training row */
    BY_VALIDATION_ROW,
    FEATURES, /* the indices to keep */
};

#define FIELD(name) offsetof(struct tune_settings, name)

static const struct tune_option {
    const char *name;
    enum method methods;
    enum kind kind;
    size_t offset;
} OPTIONS[] = {
    {"loss", REGRESSIONS, LOSS, FIELD(loss)},
    {"unscaled", REGRESSIONS, FLAG, FIELD(unscaled)},
    {"folds", REGRESSIONS, COUNT, FIELD(folds)},
    {"seed", ANY, SEED, FIELD(seed)},
    {"budget", ANY, AMOUNT, FIELD(budget)},
    {"memory", ANY, AMOUNT, FIELD(memory)},
    {"offset", REGRESSIONS, BY_ROW, FIELD(extras.offset)},
    {"count", REGRESSIONS, BY_ROW, FIELD(extras.count)},
    {"validation_offset", REGRESSIONS, BY_VALIDATION_ROW, FIELD(validation_extras.offset)},
    {"validation_count", REGRESSIONS, BY_VALIDATION_ROW, FIELD(validation_extras.count)},
    {"weighted", LASSO, FLAG, FIELD(weighted)},
    {"max_nonzero", LASSO, COUNT, FIELD(max_nonzero)},
    {"keep", LASSO, FEATURES, FIELD(keep)},
    {"task", GROUPS | TASKS, VALUES, FIELD(task)},
    {"validation_task", GROUPS | TASKS, VALUES, FIELD(validation_task)},
    {"given_groups", GROUPS, VALUES, FIELD(given_groups)},
    {"groups", GROUPS | TASKS, COUNT, FIELD(groups)},
    {"steps", GROUPS, COUNT, FIELD(steps)},
    {"reverse_steps", GROUPS, COUNT, FIELD(reverse_steps)},
    {"taps", WAVELET, COUNT, FIELD(taps)},
    {"levels", WAVELET, COUNT, FIELD(levels)},
    {"error", WAVELET, AMOUNT, FIELD(error)},
};

static const struct {
    const char *name;
    enum method method;
    tune_method *tune;
} METHODS[] = {
    {"lasso", LASSO, tune_lasso},       {"ridge", RIDGE, tune_ridge},
    {"groups", GROUPS, tune_groups},    {"tasks", TASKS, tune_tasks},
    {"wavelet", WAVELET, tune_wavelet}, {0},
};

static const char *method_choice(size_t place)
{
    return METHODS[place].name;
}

static bool is_whole(double number, double least, double most)
{
    return number >= least && number <= most && number == floor(number);
}

/* Stores an option. Returns NULL, or what its value must be. */
static const char *set_option(struct tune_settings *settings, const struct tune_option *known,
                              const saew_option *option, const size_t rows[2],
                              const char *smooth_losses)
{
    void *field = (char *)settings + known->offset;
    const double number = option->text || option->vector ? NAN : option->number;
    const saew_vector *vector = option->text ? NULL : option->vector;
    switch (known->kind) {
    case LOSS:
        return option->text && loss_from_name(option->text, field) &&
                       LOSSES[settings->loss].curvature
                   ? NULL
                   : smooth_losses;
    case FLAG:
        *(bool *)field = number == 1;
        return is_whole(number, 0, 1) ? NULL : "0 or 1";
    case COUNT:
        if (!is_whole(number, 1, INT32_MAX))
            return "a whole number from 1 to 2147483647";
        *(size_t *)field = (size_t)number;
        return NULL;
    case SEED:
        if (!is_whole(number, 0, 0x1p53))
            return "a whole number from 0 to 2^53";
        *(uint64_t *)field = (uint64_t)number;
        return NULL;
    case AMOUNT:
        *(double *)field = number;
        return number > 0 ? NULL : "a number above 0";
    case VALUES:
        *(const saew_vector **)field = vector;
        return vector && vector->value && !vector->name ? NULL : "a vector of numbers";
    case BY_ROW:
    case BY_VALIDATION_ROW:
        if (!vector || !vector->value || vector->size != rows[known->kind == BY_VALIDATION_ROW])
            return "a vector of one number for each row";
        *(const double **)field = vector->value;
        return NULL;
    default:
        if (!vector || (vector->size && !vector->index))
            return "a vector of indices";
        settings->keep = vector->index;
        settings->keep_count = vector->size;
        return NULL;
    }
}

static int read_option(struct tune_settings *settings, enum method method,
                       const saew_option *option, const size_t rows[2], saew_error *error)
{
    const char *name = option->name ? option->name : "";
    for (size_t k = 0; k < sizeof OPTIONS / sizeof *OPTIONS; k++) {
        if (strcmp(name, OPTIONS[k].name) == 0 && OPTIONS[k].methods & method) {
            const struct choices_text losses = choices_in_words(loss_smooth_choice);
            const char *wanted = set_option(settings, &OPTIONS[k], option, rows, losses.text);
            return wanted ? error_set(error, SAEW_INVALID, "%s must be %s", name, wanted) : SAEW_OK;
        }
    }
    return error_set(error, SAEW_INVALID, "this method has no option \"%.64s\"", name);
}

int saew_tune(saew_tuning **tuning, const char *method, const saew_examples *train,
              const saew_examples *validation, const saew_option *options, size_t option_count,
              saew_progress *progress, void *context, saew_error *error)
{
    size_t m = 0;
    if (!choices_find(method_choice, method, &m))
        return error_set(error, SAEW_INVALID, "the method must be %s, not \"%.64s\"",
                         choices_in_words(method_choice).text, method);
    struct tune_settings settings = {.progress = progress, .context = context};
    const size_t rows[2] = {train->x.rows, validation ? validation->x.rows : 0};
    for (size_t k = 0; k < option_count; k++)
        if (read_option(&settings, METHODS[m].method, &options[k], rows, error))
            return SAEW_INVALID;
    if (validation && settings.folds)
        return error_set(error, SAEW_INVALID, "give validation rows or folds, not both");
    if (!tune_warm_up())
        return error_no_memory(error);
    return METHODS[m].tune(tuning, train, validation, &settings, error);
}
