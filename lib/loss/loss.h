/* The losses of models fed with examples. A margin is offset + intercept + weights . row.
 *
 * Other code asks a loss for its properties, and never which loss it is. */
#ifndef SAEW_LOSS_H
#define SAEW_LOSS_H

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* Places in the table. Losses are saved and sent by name. */
enum loss_kind {
    LOSS_SQUARED,
    LOSS_LOGISTIC,
    LOSS_QUANTILE,
    LOSS_POISSON,
    LOSS_GAMMA,
    LOSS_HINGE,
    LOSS_MULTINOMIAL,
    LOSS_KINDS,
};

/* What a model may name as its link. Links too are saved and sent by name. */
enum link_kind {
    LINK_AUTO, /* that of the loss */
    LINK_IDENTITY,
    LINK_LOGIT,
    LINK_LOG,
    LINK_KINDS,
};

struct loss {
    enum loss_kind kind;
    double tau; /* the quantile's level */
};

struct loss_entry {
    const char *name;
    double (*value)(double margin, double label, double tau);
    double (*slope)(double margin, double label, double tau); /* its derivative in the margin */

    /* The second derivative, from the first. A piecewise linear loss has none, and is refitted with
     * the smooth loss `surrogate`. */
    double (*curvature)(double slope, double label);
    enum loss_kind surrogate;

    /* From the mean label to the margin, and back. Both are NULL for the identity. */
    double (*link)(double mean);
    double (*inverse_link)(double margin);

    /* The margin at which a row's loss is least, for a loss whose steps could go past it. */
    double (*best_margin)(double label);

    /* Which labels it takes, as a test and in words. Both are NULL if it takes any. */
    bool (*accepts)(double label);
    const char *labels;

    bool two_classes; /* a label says only whether it is above 0 */
    /* A label names a class, and each class has a margin. `value` takes the log-odds of
     * the row's own class, and there is no `slope`: see loss/softmax.h. */
    bool many_classes;
    bool of_residual; /* it depends only on margin - label, so labels may be centred */
    bool quadratic;   /* it is (margin - label)^2, so a fit is a linear system */
    bool log_link;    /* a unit of the labels is a shift of the margins */
    bool has_tau;

    double slope_scale; /* brings the slope to about 1/2 on a poor prediction of a scaled label */
    double work;        /* what `value` costs, in multiply-adds */
};

extern const struct loss_entry LOSSES[LOSS_KINDS];

static inline const struct loss_entry *loss_entry(struct loss loss)
{
    return &LOSSES[loss.kind];
}

static inline const char *loss_name(enum loss_kind kind)
{
    return LOSSES[kind].name;
}

/* Returns false, and leaves `kind` alone, if no loss has this name. */
bool loss_from_name(const char *name, enum loss_kind *kind) __attribute__((warn_unused_result));

/* For base/choices.h: the names of all the losses, and of those that have a curvature. */
const char *loss_choice(size_t place);
const char *loss_smooth_choice(size_t place);

const char *link_choice(size_t place);

/* Whether the loss predicts through this link. If not, the producers have a loss of their own. */
bool link_suits(enum link_kind link, struct loss loss);

/* Whether a model may have both. One with its own loss keeps the default's name, and any link. */
static inline bool link_is_allowed(enum link_kind link, struct loss loss)
{
    return loss.kind == LOSS_SQUARED || link_suits(link, loss);
}

double link_prediction(enum link_kind link, struct loss loss, double margin);

static inline bool loss_accepts(struct loss loss, double label)
{
    return !loss_entry(loss)->accepts || loss_entry(loss)->accepts(label);
}

/* The label as an outcome whose mean is predicted: 0 or 1 for two classes. */
static inline double loss_outcome(struct loss loss, double label)
{
    return loss_entry(loss)->two_classes ? label > 0 : label;
}

static inline double loss_link(struct loss loss, double mean)
{
    return loss_entry(loss)->link ? loss_entry(loss)->link(mean) : mean;
}

static inline double loss_prediction(struct loss loss, double margin)
{
    return loss_entry(loss)->inverse_link ? loss_entry(loss)->inverse_link(margin) : margin;
}

static inline double loss_value(struct loss loss, double margin, double label)
{
    return loss_entry(loss)->value(margin, label, loss.tau);
}

/* A row's gradient is this times the row. */
static inline double loss_slope(struct loss loss, double margin, double label)
{
    return loss_entry(loss)->slope(margin, label, loss.tau);
}

static inline double loss_curvature(struct loss loss, double slope, double label)
{
    return loss_entry(loss)->curvature ? loss_entry(loss)->curvature(slope, label) : 0;
}

#endif
