#include "classes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "clients/records/text/number.h"
#include "rows.h"

static bool file_under(struct class_list *classes, saew_name key, bool replace)
{
    return (!replace && json_object_getn(classes->places, key.text, key.length)) ||
           !json_object_setn_new_nocheck(classes->places, key.text, key.length,
                                         json_integer((json_int_t)classes->count));
}

static int add_class(struct class_list *classes, saew_name name, saew_error *error)
{
    if (classes->count == MODEL_MOST_CLASSES)
        return error_set(error, SAEW_LIMIT,
                         "the label \"%.*s\" passes the limit of %d classes; if the labels are "
                         "amounts, use another --loss",
                         QUOTED(name), MODEL_MOST_CLASSES);
    if (!classes->places)
        classes->places = json_object();
    const saew_name folded = text_fold(name, &classes->folded);
    char *copy = malloc(name.length + 1);
    if (!copy || classes->folded.failed || !file_under(classes, name, true) ||
        !file_under(classes, folded, false)) {
        free(copy);
        return error_no_memory(error);
    }
    classes->name[classes->count++] =
        (saew_name){memcpy(copy, name.text, name.length), name.length};
    return SAEW_OK;
}

static size_t code_width(const struct class_list *classes)
{
    bool padded = false;
    for (size_t place = 0; place < classes->count; place++) {
        const saew_name name = classes->name[place];
        if (!text_is_digits(name) || name.length != classes->name[0].length)
            return 0;
        padded |= name.text[0] == '0';
    }
    return padded ? classes->name[0].length : 0;
}

int classes_inherit(struct class_list *classes, const json_t *known, saew_error *error)
{
    json_t *object = classes->count ? NULL : (json_t *)known;
    int code = SAEW_OK;
    for (void *at = json_object_iter(object); at && !code; at = json_object_iter_next(object, at))
        code = add_class(
            classes, (saew_name){json_object_iter_key(at), json_object_iter_key_len(at)}, error);
    if (object)
        classes->digits = code_width(classes);
    return code;
}

static const json_t *find(const struct class_list *classes, saew_name key)
{
    return json_object_getn(classes->places, key.text, key.length);
}

static bool is_printed_number(saew_name label)
{
    return text_has(label, '+') && (label.text[0] == '+' || text_has(label, '.'));
}

static saew_name restore_code(struct class_list *classes, saew_name label)
{
    saew_name digits = label;
    const bool negative = text_take_prefix(&digits, "-");
    text_take_suffix(&digits, ".0");
    if (!text_is_digits(digits))
        return label;
    return negative ? text_between(label.text, text_end(digits))
                    : text_pad(digits, classes->digits, &classes->padded);
}

int classes_place(struct class_list *classes, saew_name label, bool is_code, double *place,
                  saew_error *error)
{
    char digits[sizeof "-999999999999999"];
    double number = 0;
    const bool is_known = find(classes, label);
    if (!is_known && is_code && !is_printed_number(label)) {
        label = restore_code(classes, label);
    } else if (!is_known && number_parse(label, &number) && number == floor(number) &&
               fabs(number) < 1e15) {
        (void)snprintf(digits, sizeof digits, "%lld", (long long)number);
        label = text_of(digits);
    }
    if (classes->padded.failed)
        return error_no_memory(error);
    const json_t *known = find(classes, label);
    if (!known)
        known = find(classes, text_fold(label, &classes->folded));
    *place = known ? (double)json_integer_value(known) : (double)classes->count;
    if (known)
        return SAEW_OK;
    if (label.length > NAME_LIMIT)
        return error_set(error, SAEW_MALFORMED,
                         "the label \"%.*s...\" is longer than the limit of %d bytes",
                         QUOTED(label), NAME_LIMIT);
    return add_class(classes, label, error);
}

void classes_free(struct class_list *classes)
{
    while (classes->count)
        free((void *)classes->name[--classes->count].text);
    json_decref(classes->places);
    classes->places = NULL;
    buffer_free(&classes->folded);
    buffer_free(&classes->padded);
}
