/* Finds the groups that the stream has left behind. A group is one value of one feature, such as a
 * shop, a patient's number or a date, whose rows came all together.
 *
 * Rows that come shop by shop cannot be told from rows that come day by day, and in both the
 * mixture does well to follow the present group. So it is the row to be predicted that decides: if
 * it is of a past group, it is not the stream's next row, and recent losses say nothing about it.
 *
 * Nothing here is saved. The groups are found in a sample of the kept rows that a loaded model
 * draws alike, so an answer does not depend on when predictions were asked for before. */
#ifndef SAEW_ENSEMBLE_PAST_GROUPS_H
#define SAEW_ENSEMBLE_PAST_GROUPS_H

#include "ensemble/cell.h"
#include "ensemble/window.h"

/* All zeros has none. */
struct groups {
    uint64_t end;    /* the number of the last row that could be sampled */
    size_t halvings; /* of the rate of sampling */
    struct group *list;
    size_t count;
};

/* Call this before asking, once rows have been added. Returns false with no memory. */
bool groups_update(struct groups *groups, const struct window *window, size_t slots);

/* A group may be newer than the refit, so it counts only if that has a weight for its feature. */
bool groups_row_is_past(const struct groups *groups, const struct window *window,
                        const struct cell *cell, const struct row *row);
void groups_free(struct groups *groups);

#endif
