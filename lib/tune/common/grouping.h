/* Finding groups, of columns or of tasks, that lower the validation loss. A method supplies its
 * solver for plain groups, and the hypergradient for relaxed ones. */
#ifndef SAEW_TUNE_COMMON_GROUPING_H
#define SAEW_TUNE_COMMON_GROUPING_H

#include "tune/common/search.h"
#include "tune/common/tasks.h"

enum {
    DEFAULT_GROUPS = 10
};

struct grouping {
    struct tasks *tasks;
    size_t members;
    void *context; /* of the functions */

    uint32_t *group; /* by member */
    /* Numbers the groups from 0 without gaps after a change, and returns how many they are. */
    size_t (*regroup)(void *context);
    /* Fits every problem, sets its loss, and returns the validation loss. */
    double (*evaluate)(void *context, double penalty);
    /* Finds the best penalty, and leaves its fits in each problem's w and best_w. */
    struct probe (*tune)(void *context, double progress_from, double progress_to);
    /* Sets entry a * groups + b, for b < a, to how alike two groups are in best_w: at most 1. */
    void (*correlate)(void *context, double *correlation);

    size_t relaxed_groups; /* see grouping_relaxed() */
    double *theta;         /* by member, then by group; each member's row lies on the simplex */
    double *lambda;
    int restarts; /* further descents from no groups at all, in case the first mixes two */
    /* Adds an estimate of the loss's gradient in theta, and returns that in log(lambda). */
    double (*hypergradient)(void *context, double *gradient);
};

/* A descent gets twice the groups asked for, since merging can join the parts of a split group and
 * nothing parts two that were mixed. */
static inline size_t grouping_relaxed(size_t most, size_t members)
{
    return 2 * most < members ? 2 * most : members;
}

/* Leaves at most `most` groups in `group`. */
void grouping_find(const struct grouping *grouping, size_t most, double progress_to);

/* Joins groups for as long as the validation loss allows, or there are more than `most`. Returns
 * the loss, at the best penalty. */
double grouping_merge(const struct grouping *grouping, size_t most, double progress_from,
                      double progress_to);

#endif
