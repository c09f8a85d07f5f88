/* The loops that would be too slow in Python. native.py calls them. */
#ifndef BENCH_NATIVE_H
#define BENCH_NATIVE_H

#include "model/host.h"

/* Sends the gradients of dense rows, summed `batch` at a time. Each is `producers` - 1 messages old
 * when it arrives. */
SAEW_API int bench_gradients(saew_model *model, const saew_examples *rows, int loss, double tau,
                             size_t batch, size_t producers, saew_error *error);

/* Learns the logistic gradients of sparse rows one by one, and puts each in its row's place in
 * `recorded`, rounded to floats. A daemon that is sent them goes through the same points. */
SAEW_API int bench_record(saew_model *model, const saew_examples *rows, double *recorded,
                          saew_error *error);

/* Sends the rows as examples, in small batches, and runs each refit when it is due and at the end.
 */
SAEW_API int bench_examples(saew_model *model, const saew_examples *rows, saew_error *error);

/* Learns a problem of the sweep. Returns 1 if it ends close to the truth, and -1 if it ends wrong.
 */
SAEW_API int bench_sweep(uint64_t seed);

enum {
    FTRL_SETTINGS = 36
};

/* FTRL-Proximal (McMahan et al., 2013) with beta = 1 and no l2 term, for a whole grid of settings
 * in one pass. The state of a coordinate starts as zeros. */
struct ftrl_coordinate {
    float z[FTRL_SETTINGS], root[FTRL_SETTINGS], weight[FTRL_SETTINGS];
};

struct ftrl_grid {
    float alpha[FTRL_SETTINGS], l1[FTRL_SETTINGS];
};

SAEW_API void bench_ftrl(const struct ftrl_grid *grid, struct ftrl_coordinate *coordinate,
                         const saew_examples *rows, int loss, double tau);

/* Writes the rows as svmlight text, or as Vowpal Wabbit's. Returns 0 if it could. */
SAEW_API int bench_write_rows(const saew_examples *rows, const char *svmlight, const char *vw);

/* Sends the messages from a DEALER, with up to `window` unanswered. Returns the seconds until the
 * last reply, or -1 if one does not come. */
SAEW_API double bench_pump(const char *endpoint, const char *const *message, const size_t *size,
                           size_t count, size_t window);

#endif
