/* Turning the labels of two classes into 0 and 1. */
#ifndef READ_LABEL_H
#define READ_LABEL_H

#include <jansson.h>

#include "reader.h"
#include "text.h"

struct labels {
    bool logistic;
    /* The labels that stand for 0 and for 1, as JSON strings; NULL while not known. With neither,
     * labels are plain numbers. */
    json_t *classes[2];
    /* Of plain logistic labels: the one of 0 and -1 that this file uses. */
    bool has_negative;
    double negative;
    struct buffer scratch[2];
};

int labels_init(struct labels *labels, const struct reader_options *options, saew_error *error);
void labels_free(struct labels *labels);

static inline bool labels_have_classes(const struct labels *labels)
{
    return labels->classes[0] || labels->classes[1];
}

/* Picks the classes not yet known from `counts`, the number of times that the sample has each
 * label, out of `total`. */
int labels_choose(struct labels *labels, json_t *counts, size_t total, saew_error *error);

int labels_read_class(struct labels *labels, saew_name text, double *label, saew_error *error);
int labels_read_number(struct labels *labels, saew_name text, double *label, saew_error *error);

/* Adds "negative" and "positive" to a layout. Returns false if memory runs out. */
bool labels_save(const struct labels *labels, json_t *layout);

/* A JSON string's text; empty for anything else. */
static inline saew_name text_of_json(const json_t *string)
{
    return json_is_string(string)
               ? (saew_name){json_string_value(string), json_string_length(string)}
               : text_of("");
}

static inline json_t *json_of_text(saew_name text)
{
    return json_stringn_nocheck(text.text, text.length);
}

#endif
