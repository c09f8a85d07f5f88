/* The options of a model. One entry says how an option is parsed, compared, saved and shown by
 * `saew --help`. */
#ifndef SAEW_MODEL_OPTION_TABLE_H
#define SAEW_MODEL_OPTION_TABLE_H

#include <math.h>

#include "base/choices.h"

/* Beside each is the type of its field in struct settings. */
enum setting_type {
    SETTING_REAL,     /* double */
    SETTING_COUNT,    /* size_t */
    SETTING_SWITCH,   /* bool */
    SETTING_CHOICE,   /* an enum: the place of the name that was chosen */
    SETTING_FEATURES, /* struct sparse_buffer, with values of 0 */
    SETTING_WEIGHTS,  /* struct sparse_buffer */
};

struct setting_range {
    double least, most;
    const char *words;
};

struct settings;

struct model_option {
    const char *name;
    size_t offset; /* of its field in struct settings */
    enum setting_type type;
    bool of_loss;                      /* it is part of the loss, and not of the learner */
    bool of_bytes;                     /* a count, which --help lets one write as 64M */
    const struct setting_range *range; /* of a real, count or switch */
    choice_name *choice;

    /* The default, which a model saved without this option gets too. For a choice it is a place.
     * Outside the range, it stands for "not given". */
    double fallback;

    /* Why it may not be given with these settings, or NULL if it may. */
    const char *(*refusal)(const struct settings *settings);

    const char *value; /* what --help calls its value */
    const char *help;  /* without the default; with no help, it is no flag */
};

enum {
    MODEL_MOST_OPTIONS = 48
};

/* In the order of --help. It ends with an entry that has no name. */
extern const struct model_option MODEL_OPTIONS[];

static inline bool option_is_vector(const struct model_option *option)
{
    return option->type == SETTING_FEATURES || option->type == SETTING_WEIGHTS;
}

static inline bool option_in_range(const struct model_option *option, double number)
{
    return number >= option->range->least && number <= option->range->most &&
           (option->type == SETTING_REAL || number == floor(number));
}

/* The entry of this name, or NULL. */
const struct model_option *option_named(const char *name);

/* An option's field. Any that is not a vector reads and writes as a number. */
double option_get(const struct model_option *option, const struct settings *settings);
void option_set(const struct model_option *option, struct settings *settings, double number);
struct sparse_buffer *option_vector(const struct model_option *option,
                                    const struct settings *settings);

#endif
