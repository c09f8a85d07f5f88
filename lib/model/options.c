#include "model/options.h"

#include <stdlib.h>

#include "base/choices.h"
#include "base/error.h"
#include "features/stage.h"

static const char *const SCHEDULES[] = {"auto", "fixed", "confidence", "grid"};

/* The order of the numbers is part of the save format: add to the end. */
enum option {
    TAU,
    MAX_NONZERO,
    DIMENSION,
    RADIUS,
    ALPHA,
    EXPONENT,
    LENGTH_FACTOR,
    GRADIENT_BOUND,
    DELTA,
    START_INTERCEPT,
    LAYER,
    WINDOW,
    NUMBERS,
    LOSS = NUMBERS,
    SCHEDULE,
    KEEP,
    START,
    OPTIONS,
};

static const char POSITIVE[] = "between 1e-30 and 1e30";
static const char FRACTION[] = "above 0 and below 1";
static const char COUNT[] = "a whole number from 1 to 10^15";

static const struct rule {
    const char *name;
    double fallback; /* it may be outside the range, and then stands for "not given" */
    double least, most;
    const char *range;
    bool whole;
    bool constant; /* it means nothing to `auto` */
} RULES[OPTIONS] = {
    [TAU] = {"tau", 0.5, 0x1p-1022, 1 - 0x1p-53, FRACTION, false, false},
    [MAX_NONZERO] = {"max_nonzero", 0, 1, 1e15, COUNT, true, false},
    [DIMENSION] = {"dimension", 0, 1, 1e15, COUNT, true, true},
    [RADIUS] = {"radius", 1, 1e-30, 1e30, POSITIVE, false, true},
    [ALPHA] = {"alpha", 1, 1e-30, 1e30, POSITIVE, false, true},
    [EXPONENT] = {"exponent", 2, 2, 1e30, "between 2 and 1e30", false, true},
    [LENGTH_FACTOR] = {"length_factor", 1, 1e-30, 1e30, POSITIVE, false, true},
    [GRADIENT_BOUND] = {"gradient_bound", 0, 1e-30, 1e30, POSITIVE, false, true},
    [DELTA] = {"delta", 0.05, 0x1p-1022, 1 - 0x1p-53, FRACTION, false, true},
    [START_INTERCEPT] = {"start_intercept", 0, -1e30, 1e30, "at most 1e30 in size", false, false},
    [LAYER] = {"layer", 1, 0, 1, "true or false", true, false},
    [WINDOW] = {"window", 40000, 0, 1e8, "a whole number from 0 to 10^8", true, false},
    [LOSS] = {.name = "loss"},
    [SCHEDULE] = {.name = "schedule"},
    [KEEP] = {.name = "keep"},
    [START] = {.name = "start"},
};

const char *schedule_name(enum schedule schedule)
{
    return SCHEDULES[schedule];
}

static bool in_range(const struct rule *rule, double number)
{
    return number >= rule->least && number <= rule->most &&
           (!rule->whole || number == floor(number));
}

static void set_numbers(struct settings *settings, const double number[NUMBERS])
{
    settings->loss.tau = number[TAU];
    settings->max_nonzero = (size_t)number[MAX_NONZERO];
    settings->constants = (struct constants){
        .dimension = (size_t)number[DIMENSION],
        .radius = number[RADIUS],
        .alpha = number[ALPHA],
        .exponent = number[EXPONENT],
        .length_factor = number[LENGTH_FACTOR],
        .gradient_bound = number[GRADIENT_BOUND],
        .delta = number[DELTA],
    };
    settings->start_intercept = number[START_INTERCEPT];
    settings->layer = number[LAYER] != 0;
    settings->window = (size_t)number[WINDOW];
}

static void get_numbers(const struct settings *settings, double number[NUMBERS])
{
    number[TAU] = settings->loss.tau;
    number[MAX_NONZERO] = (double)settings->max_nonzero;
    number[DIMENSION] = (double)settings->constants.dimension;
    number[RADIUS] = settings->constants.radius;
    number[ALPHA] = settings->constants.alpha;
    number[EXPONENT] = settings->constants.exponent;
    number[LENGTH_FACTOR] = settings->constants.length_factor;
    number[GRADIENT_BOUND] = settings->constants.gradient_bound;
    number[DELTA] = settings->constants.delta;
    number[START_INTERCEPT] = settings->start_intercept;
    number[LAYER] = settings->layer;
    number[WINDOW] = (double)settings->window;
}

/* A caller's text goes into a message only if it is short and plain. */
static const char *quotable(const char *text)
{
    enum {
        LONGEST = 64
    };
    for (size_t at = 0; text[at]; at++)
        if (at == LONGEST || text[at] < ' ' || text[at] > '~')
            return "...";
    return text;
}

static int check_type(enum option which, const saew_option *option, saew_error *error)
{
    const char *wanted = which < NUMBERS ? "a number" : which < KEEP ? "text" : "a vector";
    const char *given = option->text ? "text" : option->vector ? "a vector" : "a number";
    if (strcmp(wanted, given) == 0)
        return SAEW_OK;
    return error_set(error, SAEW_INVALID, "%s must be %s, not %s", option->name,
                     which == LAYER ? RULES[LAYER].range : wanted, given);
}

static int gather(const saew_option *given[OPTIONS], const saew_option *options, size_t count,
                  saew_error *error)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = options[i].name ? options[i].name : "";
        enum option which = 0;
        while (which < OPTIONS && strcmp(name, RULES[which].name) != 0)
            which++;
        if (which == OPTIONS)
            return error_set(error, SAEW_INVALID, "unknown option \"%s\"", quotable(name));
        if (given[which])
            return error_set(error, SAEW_INVALID, "%s is given twice", name);
        if (check_type(which, &options[i], error))
            return SAEW_INVALID;
        given[which] = &options[i];
    }
    return SAEW_OK;
}

static int parse_names(struct settings *settings, const saew_option *given[OPTIONS],
                       saew_error *error)
{
    if (given[LOSS] && !loss_from_name(given[LOSS]->text, &settings->loss.kind))
        return error_set(error, SAEW_INVALID, "loss is \"%s\": it must be %s",
                         quotable(given[LOSS]->text), choices_in_words(loss_choice).text);
    if (!given[SCHEDULE])
        return SAEW_OK;
    for (settings->schedule = 0; settings->schedule <= SCHEDULE_GRID; settings->schedule++)
        if (strcmp(given[SCHEDULE]->text, SCHEDULES[settings->schedule]) == 0)
            return SAEW_OK;
    return error_set(error, SAEW_INVALID,
                     "schedule is \"%s\": it must be auto, fixed, confidence or grid",
                     quotable(given[SCHEDULE]->text));
}

static int parse_numbers(struct settings *settings, const saew_option *given[OPTIONS],
                         saew_error *error)
{
    double number[NUMBERS];
    for (enum option which = 0; which < NUMBERS; which++) {
        const struct rule *rule = &RULES[which];
        number[which] = given[which] ? given[which]->number : rule->fallback;
        if (given[which] && !in_range(rule, number[which]))
            return error_set(error, SAEW_INVALID, "%s is %g: it must be %s", rule->name,
                             number[which], rule->range);
        if (given[which] && rule->constant && settings->schedule == SCHEDULE_AUTO)
            return error_set(
                error, SAEW_INVALID,
                "%s is for the fixed and confidence schedules: auto needs no constants",
                rule->name);
    }
    set_numbers(settings, number);
    if (given[TAU] && !loss_entry(settings->loss)->has_tau)
        return error_set(error, SAEW_INVALID, "tau is for the quantile loss, and loss is %s",
                         loss_name(settings->loss.kind));
    if (settings->schedule == SCHEDULE_GRID && !settings->layer)
        return error_set(error, SAEW_INVALID, "layer is false, but schedule grid runs on it");
    return SAEW_OK;
}

static bool allocate_lists(struct settings *settings, size_t most)
{
    settings->keep = calloc(most + 1, sizeof *settings->keep);
    settings->start_slot = calloc(most + 1, sizeof *settings->start_slot);
    settings->start_value = calloc(most + 1, sizeof *settings->start_value);
    return settings->keep && settings->start_slot && settings->start_value;
}

/* Lists a vector's distinct slots and, if `value` is not NULL, their values. */
static int list_vector(struct map *table, struct table_room room, const saew_vector *vector,
                       uint32_t *slot, double *value, size_t *count, saew_error *error)
{
    struct stage stage = {0};
    struct learner_gradient merged = {0};
    const int code = stage_vector(&stage, table, room, vector, &merged, error);
    for (*count = 0; !code && *count < merged.size; ++*count) {
        slot[*count] = merged.slot ? merged.slot[*count] : (uint32_t)*count;
        if (value)
            value[*count] = merged.value[*count];
    }
    stage_free(&stage);
    return code;
}

/* `start` goes first, since it is often dense, and dense slots are the fastest. */
static int parse_vectors(struct settings *settings, struct map *table, struct table_room room,
                         const saew_option *given[OPTIONS], saew_error *error)
{
    const saew_vector start = given[START] ? *given[START]->vector : (saew_vector){0};
    saew_vector keep = given[KEEP] ? *given[KEEP]->vector : (saew_vector){0};
    if (start.size && keep.size && !start.name != !keep.name)
        return error_set(error, SAEW_INVALID, "keep and start must both use indices or both names");
    if (!allocate_lists(settings, keep.size > start.size ? keep.size : start.size))
        return error_no_memory(error);
    int code = list_vector(table, room, &start, settings->start_slot, settings->start_value,
                           &settings->start_count, error);
    if (code)
        return error_wrap(error, code, "start");
    keep.value = settings->start_value; /* any valid values will do */
    code = list_vector(table, room, &keep, settings->keep, NULL, &settings->keep_count, error);
    settings->slots = table->count;
    return code ? error_wrap(error, code, "keep") : SAEW_OK;
}

static int check_list_sizes(const struct settings *settings, saew_error *error)
{
    if (settings->schedule == SCHEDULE_FIXED || settings->schedule == SCHEDULE_CONFIDENCE)
        return SAEW_OK;
    size_t started = 0;
    for (size_t i = 0; i < settings->start_count; i++)
        started += settings->start_value[i] != 0;
    const bool start = started >= LEARNER_MOST_NONZERO;
    if (!start && settings->keep_count < LEARNER_MOST_NONZERO)
        return SAEW_OK;
    /* One place is left for the intercept. */
    return error_set(error, SAEW_LIMIT, "%s has %zu %s: the limit for schedule %s is %d",
                     start ? "start" : "keep", start ? started : settings->keep_count,
                     start ? "non-zeros" : "coordinates", SCHEDULES[settings->schedule],
                     LEARNER_MOST_NONZERO - 1);
}

int settings_parse(struct settings *settings, struct map *table, struct table_room room,
                   const saew_option *options, size_t count, saew_error *error)
{
    const saew_option *given[OPTIONS] = {0};
    *settings = (struct settings){0};
    if (gather(given, options, count, error) || parse_names(settings, given, error) ||
        parse_numbers(settings, given, error))
        return SAEW_INVALID;
    const int code = parse_vectors(settings, table, room, given, error);
    return code ? code : check_list_sizes(settings, error);
}

void settings_free(struct settings *settings)
{
    free(settings->keep);
    free(settings->start_slot);
    free(settings->start_value);
}

/* The slot in `to` of a slot of `from`, or `limit` if it has none below that. */
static size_t translate(const struct map *from, uint32_t slot, const struct map *to, size_t limit)
{
    const saew_name name = from->named ? map_name(from, slot) : (saew_name){0};
    const saew_vector one = {.size = 1,
                             .index = from->named ? NULL : map_indices(from) + slot,
                             .name = from->named ? &name : NULL};
    return table_find(to, &one, &slot, NULL) == SAEW_OK && slot < limit ? slot : limit;
}

static int compare_vectors(const struct settings *own, const struct map *own_table,
                           const struct settings *other, const struct map *other_table,
                           saew_error *error)
{
    struct {
        bool kept, started;
        double start;
    } *has = calloc(own->slots + 1, sizeof *has);
    if (!has)
        return error_no_memory(error);
    for (size_t i = 0; i < own->keep_count; i++)
        has[own->keep[i]].kept = true;
    for (size_t i = 0; i < own->start_count; i++) {
        has[own->start_slot[i]].started = true;
        has[own->start_slot[i]].start = own->start_value[i];
    }
    bool same_keep = own->keep_count == other->keep_count;
    bool same_start = own->start_count == other->start_count;
    for (size_t i = 0; same_keep && i < other->keep_count; i++)
        same_keep = has[translate(other_table, other->keep[i], own_table, own->slots)].kept;
    for (size_t i = 0; same_start && i < other->start_count; i++) {
        const size_t slot = translate(other_table, other->start_slot[i], own_table, own->slots);
        same_start = has[slot].started && has[slot].start == other->start_value[i];
    }
    free(has);
    if (same_keep && same_start)
        return SAEW_OK;
    return error_set(error, SAEW_CONFLICT, "the model exists with another %s",
                     same_keep ? "start" : "keep");
}

int settings_compare(const struct settings *own, const struct map *own_table,
                     const struct settings *other, const struct map *other_table, saew_error *error)
{
    if (own->loss.kind != other->loss.kind)
        return error_set(error, SAEW_CONFLICT, "the model exists with loss %s, not %s",
                         loss_name(own->loss.kind), loss_name(other->loss.kind));
    if (own->schedule != other->schedule)
        return error_set(error, SAEW_CONFLICT, "the model exists with schedule %s, not %s",
                         SCHEDULES[own->schedule], SCHEDULES[other->schedule]);
    double has[NUMBERS];
    double asked[NUMBERS];
    get_numbers(own, has);
    get_numbers(other, asked);
    for (enum option which = 0; which < NUMBERS; which++)
        if (has[which] != asked[which])
            return error_set(error, SAEW_CONFLICT, "the model exists with %s %.15g, not %.15g",
                             RULES[which].name, has[which], asked[which]);
    return compare_vectors(own, own_table, other, other_table, error);
}

static void load_scalars(struct settings *settings, const uint32_t names[2],
                         const double number[NUMBERS], struct archive *archive)
{
    bool valid = names[0] <= LOSS_QUANTILE && names[1] <= SCHEDULE_GRID;
    for (enum option which = 0; which < NUMBERS; which++)
        valid = valid &&
                (number[which] == RULES[which].fallback || in_range(&RULES[which], number[which]));
    if (!archive_require(archive, valid, "an option is out of range"))
        return;
    settings->loss.kind = names[0];
    settings->schedule = names[1];
    set_numbers(settings, number);
}

void settings_transfer(struct settings *settings, size_t slots, struct archive *archive)
{
    uint32_t names[] = {settings->loss.kind, settings->schedule};
    uint32_t counts[] = {(uint32_t)settings->slots, (uint32_t)settings->keep_count,
                         (uint32_t)settings->start_count};
    double number[NUMBERS];
    get_numbers(settings, number);
    archive_u32(archive, names, 2);
    archive_f64(archive, number, NUMBERS);
    archive_u32(archive, counts, 3);
    if (!archive_require(archive,
                         counts[0] <= slots && counts[1] <= counts[0] && counts[2] <= counts[0],
                         "its options list more features than it has"))
        return;
    if (archive_loading(archive)) {
        load_scalars(settings, names, number, archive);
        if (!allocate_lists(settings, counts[0])) {
            archive_no_memory(archive);
            return;
        }
        settings->slots = counts[0];
        settings->keep_count = counts[1];
        settings->start_count = counts[2];
    }
    archive_slots(archive, settings->keep, settings->keep_count, settings->slots);
    archive_slots(archive, settings->start_slot, settings->start_count, settings->slots);
    archive_finite(archive, settings->start_value, settings->start_count);
}
