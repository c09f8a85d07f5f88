/* Turning the labels of two classes into 0 and 1, and those of many into their places. */
#ifndef RECORDS_LABELS_H
#define RECORDS_LABELS_H

#include "classes.h"
#include "clients/records/options.h"
#include "clients/records/text/text.h"
#include "model/host.h"

struct labels {
    const struct loss_entry *loss;
    struct class_list *many; /* NULL unless the loss has many classes */
    bool are_codes;          /* as classes_place() takes it */
    /* The labels that stand for 0 and for 1, as JSON strings; NULL while not known. With neither,
     * labels are plain numbers. */
    json_t *classes[2];
    bool takes_rates; /* rows have counts, so a label may be the share of them that is positive */
    /* Of plain labels of two classes: the one of 0 and -1 that this file uses. */
    bool has_negative;
    double negative;
    struct buffer scratch[2];
};

static inline bool labels_is_rate(const struct labels *labels, double label)
{
    return labels->takes_rates && label > 0 && label < 1;
}

int labels_init(struct labels *labels, const struct reader_options *options, saew_error *error);
void labels_free(struct labels *labels);

static inline bool labels_have_classes(const struct labels *labels)
{
    return labels->many || labels->classes[0] || labels->classes[1];
}

/* Picks the classes not yet known from `counts`, the number of times that the sample has each
 * label, out of `total`. */
int labels_choose(struct labels *labels, json_t *counts, size_t total, saew_error *error);

int labels_read_class(struct labels *labels, saew_name text, double *label, saew_error *error);
int labels_read_number(struct labels *labels, saew_name text, double *label, saew_error *error);

/* Adds "negative" and "positive" to a schema. Returns false if memory runs out. */
bool labels_save(const struct labels *labels, json_t *schema);

#endif
