/* The weights that a model was given to start from. AdaGrad and the refit take their margin as part
 * of each row's offset, and so learn only what the rows add to them. */
#ifndef SAEW_ENSEMBLE_START_H
#define SAEW_ENSEMBLE_START_H

#include "base/block.h"
#include "ensemble/row.h"

/* All zeros is no start. */
struct start {
    double intercept;
    size_t slots;         /* those from here on are 0 */
    struct block weights; /* double, by slot */
};

/* These return false with no memory. The start must be freed either way. */
bool start_init(struct start *start, const struct settings *settings);
bool start_copy(struct start *copy, const struct start *start);

/* The first stage of a refit is the start of its second. This gives its weights less `base`'s. */
bool start_from_tuning(struct start *start, const saew_tuning *tuning, const struct start *base);
void start_free(struct start *start);

static inline bool start_is_given(const struct start *start)
{
    return start->slots > 0 || start->intercept != 0;
}

static inline double start_weight(const struct start *start, uint64_t slot)
{
    return slot < start->slots ? ((const double *)start->weights.bytes)[slot] : 0;
}

double start_margin(const struct start *start, const saew_matrix *x, size_t row);

/* The row, with the start's margin added to its offset, or taken off again. */
struct row start_shift(const struct start *start, struct row row);

static inline struct row start_unshift(const struct start *start, struct row row)
{
    const double offset = row.offset;
    row.offset = 0;
    row.offset = offset - start_shift(start, row).offset;
    return row;
}

/* Replaces a Lasso's result with one whose weights and intercept include the start's. With no
 * memory it returns false, and has changed nothing. */
bool start_add_to(const struct start *start, saew_tuning **tuning);

void start_free_slot(struct start *start, uint32_t slot);
void start_transfer(struct start *start, size_t slots, struct archive *archive);

#endif
