/* Student's paired test on the differences of two models' losses. A count repeats its row, whereas
 * a weight w only scales it, so the variance of the mean difference m is
 *
 *     sum count w^2 (d - m)^2 / (sum count w)^2 * n / (n - 1),
 *
 * with Kish's effective number of rows n = (sum count w)^2 / sum count w^2. */
#ifndef RECORDS_EVALUATE_COMPARISON_H
#define RECORDS_EVALUATE_COMPARISON_H

#include <stdbool.h>

struct moments {
    double weight, mean, squares; /* about the mean */
};

/* All zeros has no rows. */
struct comparison {
    struct moments by_weight, by_square;
    struct moments losses; /* of the first model */
};

struct comparison_result {
    double difference;     /* 0 if it is mere rounding */
    double standard_error; /* NAN with too few rows to tell */
    double p_value;        /* two-sided */
    bool significant;
};

void comparison_add(struct comparison *comparison, double first_loss, double second_loss,
                    double weight, double count);
struct comparison_result comparison_result(const struct comparison *comparison);

#endif
