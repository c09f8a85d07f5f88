/* Chooses the crosses that a refit's Lasso may use. In each row, the features that matter most to a
 * Lasso without crosses are paired, and pairs come in by one of two ways:
 *
 *   - Alone, if their score passes what the best of so many false pairs would reach. The Lasso is
 *     fitted again with those, and the rest are scored again. Those with a slight weight then go.
 *   - As a crowd: all the commonest pairs, chosen with no look at the labels, if the Lasso then
 * does clearly better on held-out rows. This finds many weak crosses, such as those of ids. */
#ifndef SAEW_FEATURES_CROSS_SEARCH_H
#define SAEW_FEATURES_CROSS_SEARCH_H

#include "base/row_builder.h"
#include "features/pair_scores.h"
#include "tune/common/tune.h"

enum slot_use {
    USE_ALONE,  /* it is no factor */
    USE_FACTOR, /* it may be one */
    USE_NONE,   /* it is an earlier cross, which only some of the rows have */
};

struct cross_search {
    struct widener base;
    size_t slots;
    struct block use;        /* enum slot_use, in a byte a slot */
    struct map taken;        /* the pair_key of each pair whose name belongs to another feature */
    size_t room;             /* for about this many crosses */
    size_t memory;           /* beyond the refit's own */
    struct cross_set chosen; /* the k-th has the slot `slots` + k */
};

/* The caller then fills in `use` and `taken`. */
void cross_search_init(struct cross_search *search, size_t slots, size_t room, size_t memory);
void cross_search_free(struct cross_search *search);

#endif
