/* The files of `saew tune`, whole in memory, with features and tasks by number. */
#ifndef CLI_TUNE_ROWS_H
#define CLI_TUNE_ROWS_H

#include "base/map.h"
#include "base/row_builder.h"
#include "clients/cli/source.h"

struct held_rows {
    saew_examples examples;
    saew_vector task, offset, count;
    struct row_builder builder; /* behind `examples` */
    struct block task_number;   /* behind `task` */
};

struct tune_input {
    struct held_rows train, validation;
    struct map features, tasks; /* a slot is the number that the tuner sees */
    bool are_signals;           /* the rows have no labels, and a slot is a place in time */
    const char *loss;
    json_t *schema;
    double memory_left; /* bytes */
};

/* Reads the operands and --validation. `input` is to be freed whatever the result. */
int tune_input_read(struct tune_input *input, const arguments *given, saew_error *error);
void tune_input_free(struct tune_input *input);

/* The slot of a feature or task as the file spells it, or MAP_ABSENT. */
uint32_t tune_find(const struct map *keys, const char *text, size_t length);

/* Sets the member of `object` named after a slot, and takes over `value`. Returns 0 if it could. */
int tune_set(json_t *object, const struct map *keys, uint32_t slot, json_t *value);

#endif
