/* A sparse candidate: a list of weights that stays put while the rows go by. Each weight is also
 * written in its feature's cell, where a row finds it without another cache miss. */
#ifndef SAEW_ENSEMBLE_SPARSE_H
#define SAEW_ENSEMBLE_SPARSE_H

#include "base/block.h"
#include "ensemble/cell.h"
#include "ensemble/row.h"

/* All zeros, but for its kind, has no weights. */
struct sparse {
    enum sparse_kind kind;
    size_t size;
    struct block slot, value;
    double intercept;
};

bool sparse_reserve(struct sparse *sparse, size_t size);
void sparse_free(struct sparse *sparse);

/* Room beyond the weights is never touched, and takes no memory. */
static inline size_t sparse_memory(const struct sparse *sparse)
{
    return sparse->size * (sizeof(uint32_t) + sizeof(double));
}

void sparse_clear(struct sparse *sparse, struct cell *cell, double intercept);
void sparse_append(struct sparse *sparse, struct cell *cell, uint32_t slot, double value);
struct learner_estimate sparse_weights(const struct sparse *sparse, double *intercept);

/* The margins of one candidate of each kind. */
static inline void sparse_margins(const struct sparse *sparse, const struct cell *cell,
                                  const struct row *row, double *margin)
{
    double sum[SPARSE_KINDS] = {0};
    for (size_t i = 0; i < row->size; i++)
        for (int kind = 0; kind < SPARSE_KINDS; kind++)
            sum[kind] += cell[row->slot[i]].sparse[kind] * row->value[i];
    for (int kind = 0; kind < SPARSE_KINDS; kind++)
        margin[kind] = sparse[kind].intercept + sum[kind];
}

void sparse_transfer(struct sparse *sparse, struct cell *cell, size_t slots,
                     struct archive *archive);

#endif
