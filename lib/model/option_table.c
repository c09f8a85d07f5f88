#include "model/option_table.h"

#include "saew/settings.h"

static const struct setting_range POSITIVE = {1e-30, 1e30, "between 1e-30 and 1e30"};
static const struct setting_range FRACTION = {0x1p-1022, 1 - 0x1p-53, "above 0 and below 1"};
static const struct setting_range FROM_TWO = {2, 1e30, "between 2 and 1e30"};
static const struct setting_range ANY_VALUE = {-1e30, 1e30, "at most 1e30 in size"};
static const struct setting_range FEATURES = {1, 1e15, "a whole number from 1 to 10^15"};
static const struct setting_range ROWS = {0, 1e8, "a whole number from 0 to 10^8"};
static const struct setting_range BYTES = {0x1p20, 1e15,
                                           "a whole number of bytes from 2^20 to 10^15"};
static const struct setting_range BOOLEAN = {0, 1, "true or false"};
static const struct setting_range RATE = {1e-6, 1, "between 1e-6 and 1"};
static const struct setting_range SECONDS = {1e-3, 1e9, "between 0.001 and 1e9 seconds"};

static const char *without_tau(const struct settings *settings)
{
    return loss_entry(settings->loss)->has_tau ? NULL : "is for the quantile loss only";
}

static const char *against_loss(const struct settings *settings)
{
    return link_is_allowed(settings->link, settings->loss)
               ? NULL
               : "is not that of the loss: leave it out, or leave out the loss to bring your own";
}

static const char *without_constants(const struct settings *settings)
{
    return SCHEDULES[settings->schedule].takes_constants
               ? NULL
               : "is for the fixed and confidence schedules: auto needs no constants";
}

static const char *off_under_grid(const struct settings *settings)
{
    return SCHEDULES[settings->schedule].grid_layout && !settings->layer
               ? "is false, but schedule grid runs on it"
               : NULL;
}

static const char *with_classes(const struct settings *settings)
{
    return loss_entry(settings->loss)->many_classes ? "is not for the multinomial loss" : NULL;
}

static const char *grid_with_classes(const struct settings *settings)
{
    return SCHEDULES[settings->schedule].grid_layout && with_classes(settings)
               ? "grid is not for the multinomial loss"
               : NULL;
}

static const char *without_negatives(const struct settings *settings)
{
    return loss_entry(settings->loss)->two_classes ? NULL
                                                   : "is for the logistic and hinge losses only";
}

static const char *unfit_as_default(const struct settings *settings)
{
    if (settings->label_wait == 0)
        return "needs label_wait, the seconds after which a row gets it";
    return loss_accepts(settings->loss, settings->default_label) ? NULL
                                                                 : "is not a label of the loss";
}

static const char *cross_choice(size_t place)
{
    return place == CROSS_NONE ? "none" : place == CROSS_AUTO ? "auto" : NULL;
}

static const char *without_refits(const struct settings *settings)
{
    if (settings->cross && with_classes(settings))
        return "auto is not for the multinomial loss: name the crosses, with --cross A,B";
    return settings->cross && !(settings->layer && settings->window)
               ? "auto searches the rows that the ensemble keeps: leave the layer on, and the "
                 "window above 0"
               : NULL;
}

#define FIELD(name) offsetof(struct settings, name)

/* clang-format off */
const struct model_option MODEL_OPTIONS[] = {
    {"loss", FIELD(loss.kind), SETTING_CHOICE, .choice = loss_choice, .fallback = LOSS_SQUARED,
     .of_loss = true, .help = "the loss; a file whose labels are words gets logistic"},
    {"tau", FIELD(loss.tau), SETTING_REAL, .range = &FRACTION, .fallback = 0.5,
     .refusal = without_tau, .of_loss = true,
     .value = "LEVEL", .help = "the quantile, between 0 and 1"},
    /* Only `saew create` has its flag, as files are learned with the built-in losses. */
    {"link", FIELD(link), SETTING_CHOICE, .choice = link_choice, .refusal = against_loss},
    {"max_nonzero", FIELD(max_nonzero), SETTING_COUNT, .range = &FEATURES,
     .value = "N", .help = "the most features in the estimate"},
    /* Vectors get their slots in this order. `start` is often dense, and dense slots are fastest. */
    {"start", FIELD(start), SETTING_WEIGHTS, .refusal = with_classes,
     .value = "FILE", .help = "start from what get, fit or tune printed with --json"},
    {"start_intercept", FIELD(start_intercept), SETTING_REAL, .range = &ANY_VALUE,
     .refusal = with_classes},
    {"keep", FIELD(keep), SETTING_FEATURES,
     .value = "FEATURE", .help = "never drop this feature from the estimate; may be repeated"},
    {"layer", FIELD(layer), SETTING_SWITCH, .range = &BOOLEAN, .fallback = true,
     .refusal = off_under_grid,
     .help = "learn examples with SAEW alone, without the ensemble and its refits"},
    {"window", FIELD(window), SETTING_COUNT, .range = &ROWS, .fallback = 40000,
     .value = "ROWS", .help = "recent rows kept for refits; 0 keeps none"},
    /* Its flag is the readers' --cross. */
    {"cross", FIELD(cross), SETTING_CHOICE, .choice = cross_choice, .refusal = without_refits},
    {"max_memory", FIELD(max_memory), SETTING_COUNT, .range = &BYTES, .of_bytes = true,
     .value = "SIZE", .help = "the model's memory budget, such as 64M; at it, rare features are shed"},
    {"negative_rate", FIELD(negative_rate), SETTING_REAL, .range = &RATE, .fallback = 1,
     .refusal = without_negatives, .value = "SHARE",
     .help = "the share of negative rows that was kept; predictions are for all rows"},
    {"label_wait", FIELD(label_wait), SETTING_REAL, .range = &SECONDS, .refusal = with_classes,
     .value = "SECONDS", .help = "how long an observed row waits for its label"},
    {"default_label", FIELD(default_label), SETTING_REAL, .range = &ANY_VALUE, .fallback = INFINITY,
     .refusal = unfit_as_default, .value = "LABEL",
     .help = "the label of a row that gets none in that time; without it, the row is dropped"},
    {"schedule", FIELD(schedule), SETTING_CHOICE, .choice = schedule_choice,
     .fallback = SCHEDULE_AUTO, .refusal = grid_with_classes,
     .help = "how sessions are set; auto needs none of the constants below"},
    {"dimension", FIELD(constants.dimension), SETTING_COUNT, .range = &FEATURES,
     .refusal = without_constants, .value = "N", .help = "the number of features, d"},
    {"radius", FIELD(constants.radius), SETTING_REAL, .range = &POSITIVE, .fallback = 1,
     .refusal = without_constants, .value = "U", .help = "the first l1 radius"},
    {"alpha", FIELD(constants.alpha), SETTING_REAL, .range = &POSITIVE, .fallback = 1,
     .refusal = without_constants, .value = "A", .help = "the curvature of the risk"},
    {"exponent", FIELD(constants.exponent), SETTING_REAL, .range = &FROM_TWO, .fallback = 2,
     .refusal = without_constants,
     .value = "R", .help = "fixed: the exponent of that curvature, 2 or more"},
    {"length_factor", FIELD(constants.length_factor), SETTING_REAL, .range = &POSITIVE,
     .fallback = 1, .refusal = without_constants,
     .value = "C", .help = "fixed: a factor on the length of sessions"},
    {"gradient_bound", FIELD(constants.gradient_bound), SETTING_REAL, .range = &POSITIVE,
     .refusal = without_constants,
     .value = "B", .help = "confidence: a bound on the gradients' values"},
    {"delta", FIELD(constants.delta), SETTING_REAL, .range = &FRACTION, .fallback = 0.05,
     .refusal = without_constants,
     .value = "P", .help = "confidence: the chance that its error bound fails"},
    {0},
};
/* clang-format on */

_Static_assert(sizeof MODEL_OPTIONS <= MODEL_MOST_OPTIONS * sizeof *MODEL_OPTIONS, "too many");

const struct model_option *option_named(const char *name)
{
    for (const struct model_option *option = MODEL_OPTIONS; option->name; option++)
        if (strcmp(name, option->name) == 0)
            return option;
    return NULL;
}

/* As with strchr, the result is as constant as the argument was. */
static void *field_of(const struct model_option *option, const struct settings *settings)
{
    return (char *)settings + option->offset;
}

double option_get(const struct model_option *option, const struct settings *settings)
{
    const void *field = field_of(option, settings);
    switch (option->type) {
    case SETTING_COUNT:
        return (double)*(const size_t *)field;
    case SETTING_SWITCH:
        return *(const bool *)field;
    case SETTING_CHOICE:
        return *(const unsigned *)field;
    default:
        return *(const double *)field;
    }
}

void option_set(const struct model_option *option, struct settings *settings, double number)
{
    void *field = field_of(option, settings);
    if (option->type == SETTING_COUNT)
        *(size_t *)field = (size_t)number;
    else if (option->type == SETTING_SWITCH)
        *(bool *)field = number != 0;
    else if (option->type == SETTING_CHOICE)
        *(unsigned *)field = (unsigned)number;
    else if (option->type == SETTING_REAL)
        *(double *)field = number;
}

struct sparse_buffer *option_vector(const struct model_option *option,
                                    const struct settings *settings)
{
    return field_of(option, settings);
}
