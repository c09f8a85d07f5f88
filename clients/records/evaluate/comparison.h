/* Student's paired test on the differences of two models' losses. A count repeats its row, whereas
 * a weight w only scales it, so the variance of the mean difference m is
 *
 *     sum count w^2 (d - m)^2 / (sum count w)^2 * n / (n - 1),
 *
 * with Kish's effective number of rows n = (sum count w)^2 / sum count w^2.
 *
 * In a time series, neighbouring rows err alike. The rows are therefore also summed in 16 to 32
 * consecutive stretches. If those sums vary clearly more than independent rows would make them, the
 * variance is raised in that ratio, and the stretches give the degrees of freedom. */
#ifndef RECORDS_EVALUATE_COMPARISON_H
#define RECORDS_EVALUATE_COMPARISON_H

#include <stdbool.h>
#include <stdint.h>

enum {
    COMPARISON_STRETCHES = 32
};

struct moments {
    double weight, mean, squares; /* about the mean */
};

/* All zeros has no rows. */
struct comparison {
    struct moments by_weight, by_square;
    struct moments losses;          /* of the first model */
    struct moments by_squared_mass; /* a row's mass is its count times its weight */
    struct moments stretch[COMPARISON_STRETCHES];
    uint64_t rows;
    unsigned doublings; /* of a stretch's length, which begins at one row */
};

struct comparison_result {
    double difference;     /* 0 if it is mere rounding */
    double standard_error; /* NAN with too few rows to tell */
    double p_value;        /* two-sided */
    bool significant;
    double inflation; /* of the variance, for neighbours that err alike; else 1 */
};

void comparison_add(struct comparison *comparison, double first_loss, double second_loss,
                    double weight, double count);
struct comparison_result comparison_result(const struct comparison *comparison);

#endif
