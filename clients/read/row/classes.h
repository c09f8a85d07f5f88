/* The classes that the labels of a multinomial model have named so far. A number is one class
 * however it is written, and a word in any letter case; its first spelling is its name. */
#ifndef READ_CLASSES_H
#define READ_CLASSES_H

#include <jansson.h>

#include "base/bounds.h"
#include "clients/read/text/text.h"

/* All zeros is empty. A name stays where it is until the list is freed. */
struct class_list {
    size_t count;
    saew_name name[MODEL_MOST_CLASSES];
    json_t *places; /* under each name, and under its folded case */
    struct buffer folded;
};

/* Adds the keys of an object, as they are spelled, to an empty list. */
int classes_inherit(struct class_list *classes, const json_t *known, saew_error *error);

/* The place of a label's class, which is added if it is new. */
int classes_place(struct class_list *classes, saew_name label, double *place, saew_error *error);
void classes_free(struct class_list *classes);

#endif
