/* The result of a refit, as the bytes that are journalled. They are little-endian 8-byte words: the
 * layout's number, the fields of `struct refit_result` in order, then a slot and a weight for each
 * non-zero, by rising slot. */
#ifndef SAEW_ENSEMBLE_REFIT_RESULT_H
#define SAEW_ENSEMBLE_REFIT_RESULT_H

#include "saew/settings.h"

struct refit_result {
    uint64_t rows_seen; /* when the job was taken */
    bool fitted;        /* false if the window had nothing to learn from */
    size_t size;
    double intercept;
    double gain, squares; /* its paired test against SAEW's estimate, on held-out rows */
};

/* Returns bytes for the caller to free, or NULL with no memory. */
void *refit_result_encode(const struct refit_result *result, const uint64_t *slot,
                          const double *weight, size_t *size);

/* Whether these bytes can be applied to a model with `slots` features that has seen `rows` rows. */
int refit_result_check(const void *bytes, size_t size, const struct settings *settings,
                       size_t slots, uint64_t rows, saew_error *error);

/* These read bytes that have passed the check. */
struct refit_result refit_result_decode(const void *bytes);
double refit_result_weight(const void *bytes, size_t i, uint32_t *slot);

#endif
