/* Joining the parts of groups that were split. */
#ifndef SAEW_TUNE_GROUPS_MERGE_H
#define SAEW_TUNE_GROUPS_MERGE_H

#include "tune/groups/group_lasso.h"

/* Joins groups for as long as the validation loss allows, or there are more than `most`. Returns
 * the loss, at the best penalty. */
double merge_groups(struct group_lasso *solver, size_t most, double progress_from,
                    double progress_to);

#endif
