/* The losses of models fed with examples. A margin is intercept + weights . row. */
#ifndef SAEW_LOSS_H
#define SAEW_LOSS_H

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum loss_kind {
    LOSS_SQUARED,
    LOSS_LOGISTIC,
    LOSS_QUANTILE,
};

struct loss {
    enum loss_kind kind;
    double tau; /* the quantile's level */
};

static inline const char *loss_name(enum loss_kind kind)
{
    return kind == LOSS_SQUARED ? "squared" : kind == LOSS_LOGISTIC ? "logistic" : "quantile";
}

static inline bool loss_from_name(const char *name, enum loss_kind *kind)
{
    for (enum loss_kind known = LOSS_SQUARED; known <= LOSS_QUANTILE; known++) {
        if (strcmp(name, loss_name(known)) == 0) {
            *kind = known;
            return true;
        }
    }
    return false;
}

/* Logistic labels are 0/1 or -1/1, and the functions below take either. */
static inline bool loss_accepts(struct loss loss, double label)
{
    return loss.kind != LOSS_LOGISTIC || label == 1 || label == 0 || label == -1;
}

/* The margin itself or, for the logistic loss, the probability of label 1. */
static inline double loss_prediction(struct loss loss, double margin)
{
    return loss.kind == LOSS_LOGISTIC ? 1 / (1 + exp(-margin)) : margin;
}

/* The derivative of the loss in the margin. A row's gradient is this times the row. */
static inline double loss_slope(struct loss loss, double margin, double label)
{
    if (loss.kind == LOSS_SQUARED)
        return 2 * (margin - label);
    if (loss.kind == LOSS_QUANTILE)
        return label > margin ? -loss.tau : 1 - loss.tau;
    return label > 0 ? -1 / (1 + exp(margin)) : 1 / (1 + exp(-margin));
}

static inline double loss_value(struct loss loss, double margin, double label)
{
    if (loss.kind == LOSS_SQUARED)
        return (margin - label) * (margin - label);
    if (loss.kind == LOSS_QUANTILE)
        return (margin - label) * loss_slope(loss, margin, label);
    const double against = label > 0 ? -margin : margin;
    return (against > 0 ? against : 0) + log1p(exp(-fabs(against)));
}

#endif
