/* The result of a refit, as the bytes that are journalled. They are little-endian 8-byte words: the
 * layout's number, the fields of `struct refit_result` in order, then those of `struct
 * refit_weight` for each non-zero, by rising slot. Layout 1 has no assessments. `fitted` and
 * `sorted` are the lowest bits of one word, whose upper half is `share`, in units of 1 /
 * UINT32_MAX. A multinomial refit is one of these for each class, end to end. */
#ifndef SAEW_ENSEMBLE_REFIT_RESULT_H
#define SAEW_ENSEMBLE_REFIT_RESULT_H

#include "saew/assessment.h"
#include "saew/settings.h"

struct refit_result {
    uint64_t rows_seen; /* when the job was taken */
    bool fitted;        /* false if the window had nothing to learn from */
    bool sorted;        /* the rows were sorted, so all of them counted alike */
    size_t size;
    double intercept;
    double gain, squares; /* its paired test against SAEW's estimate, on held-out rows */
    double
        share; /* from 0 to 1: the part of the mixture that it would best replace, on those rows */
};

struct refit_weight {
    uint64_t slot;
    double value;
    struct assessment assessment;
};

size_t refit_result_bytes(size_t nonzeros);

/* `bytes` has room for it, and is aligned for its words. */
void refit_result_encode(const struct refit_result *result, const struct refit_weight *weight,
                         void *bytes);

/* Whether these bytes can be applied to a model with `slots` features that has seen `rows` rows,
 * and has `most_parts` classes or 1. */
int refit_result_check(const void *bytes, size_t size, size_t most_parts,
                       const struct settings *settings, size_t slots, uint64_t rows,
                       saew_error *error);

/* These read bytes that have passed the check. */
struct refit_result refit_result_decode(const void *bytes);
struct refit_weight refit_result_weight(const void *bytes, size_t i);
size_t refit_result_length(const void *bytes); /* in bytes, of one class */

#endif
