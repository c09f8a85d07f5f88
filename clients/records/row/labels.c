#include "labels.h"

#include "base/error.h"
#include "clients/records/text/number.h"
#include "model/host.h"

static const char *const class_keys[2] = {"negative", "positive"};

/* Further labels in under one row of this many are typing errors, not classes. */
enum {
    SLIP_RARITY = 10
};

static bool are_same(struct labels *labels, saew_name left, saew_name right)
{
    if (text_equals(left, right))
        return true;
    double left_number = 0;
    double right_number = 0;
    if (number_parse(left, &left_number) && number_parse(right, &right_number))
        return left_number == right_number;
    return text_equals(text_fold(left, &labels->scratch[0]), text_fold(right, &labels->scratch[1]));
}

static bool is_class(struct labels *labels, int side, saew_name text)
{
    return labels->classes[side] && are_same(labels, text_of_json(labels->classes[side]), text);
}

static int set_class(struct labels *labels, int side, saew_name text, saew_error *error)
{
    json_decref(labels->classes[side]);
    labels->classes[side] = json_of_text(text);
    return labels->classes[side] ? SAEW_OK : error_no_memory(error);
}

static int begin_many(struct labels *labels, const struct reader_options *options,
                      saew_error *error)
{
    if (options->positive || options->offset)
        return error_set(error, SAEW_INVALID, "--%s is not for the multinomial loss",
                         options->positive ? "positive" : "offset");
    if (!options->classes)
        return error_set(error, SAEW_INVALID, "the multinomial loss needs a list for its classes");
    labels->many = options->classes;
    return classes_inherit(labels->many, options->known_classes, error);
}

int labels_init(struct labels *labels, const struct reader_options *options, saew_error *error)
{
    enum loss_kind kind = LOSS_SQUARED;
    if (options->loss && !loss_from_name(options->loss, &kind))
        return error_set(error, SAEW_INVALID, "unknown loss '%s'", options->loss);
    labels->loss = &LOSSES[kind];
    labels->takes_rates = labels->loss->two_classes && !options->task &&
                          (options->count || json_object_get(options->schema, "count"));
    if (options->exposure && !options->features_only && !labels->loss->log_link)
        return error_set(error, SAEW_INVALID,
                         "--exposure needs --loss poisson or gamma; other losses take --offset");
    if (labels->loss->many_classes)
        return begin_many(labels, options, error);
    int code = SAEW_OK;
    for (int side = 0; side < 2 && !code; side++) {
        const saew_name kept = text_of_json(json_object_get(options->schema, class_keys[side]));
        if (kept.length)
            code = set_class(labels, side, kept, error);
    }
    if (code || !options->positive || is_class(labels, 1, text_of(options->positive)))
        return code;
    if (labels_have_classes(labels))
        return error_set(error, SAEW_INVALID,
                         "--positive %s is not the positive label of the training file, \"%.*s\"",
                         options->positive, QUOTED(text_of_json(labels->classes[1])));
    return set_class(labels, 1, text_of(options->positive), error);
}

void labels_free(struct labels *labels)
{
    for (int side = 0; side < 2; side++) {
        json_decref(labels->classes[side]);
        buffer_free(&labels->scratch[side]);
    }
}

/* The commonest label that is not `other`, and its count. */
static size_t commonest(struct labels *labels, json_t *counts, saew_name other, saew_name *label)
{
    size_t most = 0;
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
        const saew_name text = key_of(at);
        const size_t count = (size_t)json_integer_value(json_object_iter_value(at));
        if (count > most && !are_same(labels, text, other)) {
            most = count;
            *label = text;
        }
    }
    return most;
}

static int choose_from_one(struct labels *labels, saew_name label, saew_error *error)
{
    static const char *const negatives[] = {"no", "n", "false", "negative", NULL};
    static const char *const positives[] = {"yes", "y", "true", "positive", NULL};
    const bool positive = text_is_one_of(label, positives);
    if (positive || text_is_one_of(label, negatives))
        return set_class(labels, positive, label, error);
    return error_set(error, SAEW_INVALID,
                     "the first rows all have the label \"%.*s\"; say which label is 1 with "
                     "--positive, or name another column with --target",
                     QUOTED(label));
}

/* The label that sorts last is 1: yes, true, spam, up, >50K. */
static int choose_from_two(struct labels *labels, saew_name first, saew_name second,
                           saew_error *error)
{
    const saew_name left = text_fold(first, &labels->scratch[0]);
    const saew_name right = text_fold(second, &labels->scratch[1]);
    const bool first_is_last = text_compare(left, right) > 0;
    const int code = set_class(labels, first_is_last, first, error);
    return code ? code : set_class(labels, !first_is_last, second, error);
}

/* Takes `negative` as class 0, unless the sample has two labels and neither is --positive, which
 * must then be misspelled. */
static int choose_negative(struct labels *labels, json_t *counts, saew_name negative,
                           saew_error *error)
{
    bool has_positive = false;
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at))
        has_positive |= is_class(labels, 1, key_of(at));
    saew_name other = text_of("");
    if (has_positive || !commonest(labels, counts, negative, &other))
        return set_class(labels, 0, negative, error);
    return error_set(
        error, SAEW_INVALID,
        "there is no label \"%.*s\" (--positive); the first rows have \"%.*s\" and \"%.*s\"",
        QUOTED(text_of_json(labels->classes[1])), QUOTED(negative), QUOTED(other));
}

int labels_choose(struct labels *labels, json_t *counts, size_t total, saew_error *error)
{
    saew_name first = text_of_json(labels->classes[1]);
    saew_name second = text_of("");
    if (labels_have_classes(labels)) {
        const bool found = !labels->classes[0] && commonest(labels, counts, first, &second);
        return found ? choose_negative(labels, counts, second, error) : SAEW_OK;
    }
    size_t covered = commonest(labels, counts, second, &first);
    if (!covered)
        return SAEW_OK;
    covered += commonest(labels, counts, first, &second);
    if (total - covered > 1 + total / SLIP_RARITY)
        return error_set(error, SAEW_INVALID,
                         "it has more than two text labels (\"%.*s\", \"%.*s\" and others); "
                         "pass --loss multinomial, or name another column with --target",
                         QUOTED(first), QUOTED(second));
    return second.length ? choose_from_two(labels, first, second, error)
                         : choose_from_one(labels, first, error);
}

int labels_read_class(struct labels *labels, saew_name text, double *label, saew_error *error)
{
    if (labels->many)
        return classes_place(labels->many, text, labels->are_codes, label, error);
    for (int side = 0; side < 2; side++) {
        *label = side;
        if (is_class(labels, side, text))
            return SAEW_OK;
    }
    for (int side = 0; side < 2; side++) {
        *label = side;
        if (!labels->classes[side])
            return set_class(labels, side, text, error);
    }
    return error_set(
        error, SAEW_MALFORMED,
        "the label \"%.*s\" is neither \"%.*s\" (0) nor \"%.*s\" (1); for more classes, "
        "pass --loss multinomial",
        QUOTED(text), QUOTED(text_of_json(labels->classes[0])),
        QUOTED(text_of_json(labels->classes[1])));
}

int labels_read_number(struct labels *labels, saew_name text, double *label, saew_error *error)
{
    const struct loss_entry *loss = labels->loss;
    if (!loss->two_classes && loss->accepts && !loss->accepts(*label))
        return error_set(error, SAEW_MALFORMED,
                         "the label \"%.*s\" does not suit the %s loss, whose labels are %s",
                         QUOTED(text), loss->name, loss->labels);
    if (!loss->two_classes || *label == 1)
        return SAEW_OK;
    if (*label != 0 && *label != -1)
        return error_set(error, SAEW_MALFORMED,
                         "the label \"%.*s\" does not suit the %s loss, which takes 0/1 or "
                         "-1/1, or rates with --count; for another pair, say which is 1 with "
                         "--positive, and for more classes, pass --loss multinomial",
                         QUOTED(text), loss->name);
    if (labels->has_negative && *label != labels->negative)
        return error_set(error, SAEW_MALFORMED,
                         "the label \"%.*s\" follows labels of %g; the %s loss takes 0/1 or "
                         "-1/1, not three classes",
                         QUOTED(text), labels->negative, loss->name);
    labels->has_negative = true;
    labels->negative = *label;
    *label = 0;
    return SAEW_OK;
}

bool labels_save(const struct labels *labels, json_t *schema)
{
    for (int side = 0; side < 2; side++)
        if (labels->classes[side] &&
            json_object_set(schema, class_keys[side], labels->classes[side]) != 0)
            return false;
    return true;
}
