/* Making the samples of tasks.h. */
#ifndef SAEW_TUNE_GROUPS_SAMPLE_H
#define SAEW_TUNE_GROUPS_SAMPLE_H

#include "tune/groups/tasks.h"

/* Rows of one task. */
struct row_list {
    const struct rows *source;
    const uint32_t *row;
    size_t count;
};

/* Sets all of a problem but its penalty and share. `validation` may have no rows. */
void problem_make(struct problem *problem, struct tasks *tasks, struct row_list train,
                  struct row_list validation, bool tables);

#endif
