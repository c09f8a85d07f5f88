/* From the margins of one or more classes to their probabilities, which are in proportion to
 * exp(margin). */
#ifndef SAEW_LOSS_SOFTMAX_H
#define SAEW_LOSS_SOFTMAX_H

#include <stddef.h>

/* The first of the largest. */
size_t softmax_likeliest(const double *margin, size_t classes);

/* Replaces the margins by the probabilities. */
void softmax(double *margin, size_t classes);

/* log(p / (1 - p)) for one class. It is finite, even if there is no other. */
double softmax_log_odds(const double *margin, size_t classes, size_t own);

#endif
