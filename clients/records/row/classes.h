/* The classes that the labels of a multinomial model have named so far. A word is one class in
 * any letter case, and its first spelling is its name. */
#ifndef RECORDS_CLASSES_H
#define RECORDS_CLASSES_H

#include <jansson.h>

#include "base/bounds.h"
#include "clients/records/text/text.h"

/* All zeros is empty. A name stays where it is until the list is freed. */
struct class_list {
    size_t count;
    saew_name name[MODEL_MOST_CLASSES];
    json_t *places; /* under each name, and under its folded case */
    struct buffer folded, padded;
    size_t digits; /* of each inherited class, if all are codes of one width with leading zeros */
};

/* Adds the keys of an object, as they are spelled, to an empty list. */
int classes_inherit(struct class_list *classes, const json_t *known, saew_error *error);

/* The place of a label's class, which is added if it is new. A whole number is one class however
 * it is written, unless the label `is_code`: then 007, 7 and 7e0 differ, as they do as categories,
 * and only the ways in which programs print a 7 are undone: 7.0, +7 and 7.000e+00. */
int classes_place(struct class_list *classes, saew_name label, bool is_code, double *place,
                  saew_error *error);
void classes_free(struct class_list *classes);

#endif
