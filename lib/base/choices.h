/* The names in a table, such as that of the losses: finding one, and listing them for a user. */
#ifndef SAEW_BASE_CHOICES_H
#define SAEW_BASE_CHOICES_H

#include <stdbool.h>
#include <stddef.h>

/* The name at a place from 0, or NULL at the end. */
typedef const char *choice_name(size_t place);

struct choices_text {
    char text[128];
};

bool choices_find(choice_name *choice, const char *name, size_t *place);

/* "a, b or c", and "a|b|c". */
struct choices_text choices_in_words(choice_name *choice);
struct choices_text choices_with_bars(choice_name *choice);

#endif
