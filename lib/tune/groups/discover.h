/* Finding the groups that tasks share. */
#ifndef SAEW_TUNE_GROUPS_DISCOVER_H
#define SAEW_TUNE_GROUPS_DISCOVER_H

#include "tune/groups/group_lasso.h"

/* Leaves at most `most` groups in `solver`. */
void discover_groups(struct group_lasso *solver, size_t most, double progress_to);

#endif
