#include "loss/softmax.h"

#include <math.h>

/* Odds beyond this are certainty, as far as a double can tell. */
static const double CERTAIN_LOG_ODDS = 700;

size_t softmax_likeliest(const double *margin, size_t classes)
{
    size_t likeliest = 0;
    for (size_t k = 1; k < classes; k++)
        likeliest = margin[k] > margin[likeliest] ? k : likeliest;
    return likeliest;
}

void softmax(double *margin, size_t classes)
{
    const double largest = margin[softmax_likeliest(margin, classes)];
    double sum = 0;
    for (size_t k = 0; k < classes; k++)
        sum += margin[k] = exp(margin[k] - largest);
    for (size_t k = 0; k < classes; k++)
        margin[k] /= sum;
}

double softmax_log_odds(const double *margin, size_t classes, size_t own)
{
    const double largest = margin[softmax_likeliest(margin, classes)];
    double others = 0;
    for (size_t k = 0; k < classes; k++)
        others += k == own ? 0 : exp(margin[k] - largest);
    return fmin(margin[own] - largest - log(others), CERTAIN_LOG_ODDS);
}
