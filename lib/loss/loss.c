#include "loss/loss.h"

#include "base/choices.h"

#define UNUSED __attribute__((unused))

/* Keeps the log-odds finite where all the rows are of one class. */
static const double RAREST_CLASS = 1e-9;

/* Beyond this, far past any label, an exponential goes on as its tangent, and so stays finite. */
static const double LARGEST_EXPONENT = 100;

static double squared_value(double margin, double label, UNUSED double tau)
{
    return (margin - label) * (margin - label);
}

static double squared_slope(double margin, double label, UNUSED double tau)
{
    return 2 * (margin - label);
}

static double squared_curvature(UNUSED double slope, UNUSED double label)
{
    return 2;
}

/* log1p to ten digits, in a third of its time. */
static double quick_log1p(double x)
{
    return x < 1e-5 ? x - x * x / 2 : log(1 + x);
}

/* log(1 + exp(-y margin)) for y = +-1, in a form that cannot overflow. */
static double logistic_value(double margin, double label, UNUSED double tau)
{
    const double against = label > 0 ? -margin : margin;
    return (against > 0 ? against : 0) + quick_log1p(exp(-fabs(against)));
}

static double sigmoid(double margin)
{
    return 1 / (1 + exp(-margin));
}

static double logistic_slope(double margin, double label, UNUSED double tau)
{
    return label > 0 ? -sigmoid(-margin) : sigmoid(margin);
}

static double logistic_curvature(double slope, UNUSED double label)
{
    return fabs(slope) * (1 - fabs(slope));
}

static double log_odds(double mean)
{
    return log(fmax(mean, RAREST_CLASS) / fmax(1 - mean, RAREST_CLASS));
}

static bool is_class(double label)
{
    return label == 1 || label == 0 || label == -1;
}

static double quantile_slope(double margin, double label, double tau)
{
    return label > margin ? -tau : 1 - tau;
}

static double quantile_value(double margin, double label, double tau)
{
    return (margin - label) * quantile_slope(margin, label, tau);
}

static double identity(double label)
{
    return label;
}

static double bounded_exp(double exponent)
{
    return exp(exponent < LARGEST_EXPONENT ? exponent : LARGEST_EXPONENT);
}

static double extended_exp(double exponent)
{
    return bounded_exp(exponent) * (1 + fmax(exponent - LARGEST_EXPONENT, 0));
}

/* The Poisson and gamma losses are deviances: 0 where the mean exp(margin) is the label. */
static double poisson_value(double margin, double label, UNUSED double tau)
{
    return 2 * (extended_exp(margin) - label + (label > 0 ? label * (log(label) - margin) : 0));
}

static double poisson_slope(double margin, double label, UNUSED double tau)
{
    return 2 * (bounded_exp(margin) - label);
}

static double poisson_curvature(double slope, double label)
{
    return slope + 2 * label;
}

static bool is_not_negative(double label)
{
    return label >= 0;
}

static double gamma_value(double margin, double label, UNUSED double tau)
{
    const double excess = log(label) - margin;
    return 2 * (extended_exp(excess) - 1 - excess);
}

static double gamma_slope(double margin, double label, UNUSED double tau)
{
    return 2 * (1 - bounded_exp(log(label) - margin));
}

static double gamma_curvature(double slope, UNUSED double label)
{
    return 2 - slope;
}

static bool is_positive(double label)
{
    return label > 0;
}

static double bounded_log(double mean)
{
    return fmax(log(mean), -LARGEST_EXPONENT);
}

static double sign_of_class(double label)
{
    return label > 0 ? 1 : -1;
}

static double hinge_value(double margin, double label, UNUSED double tau)
{
    return fmax(1 - sign_of_class(label) * margin, 0);
}

static double hinge_slope(double margin, double label, UNUSED double tau)
{
    return sign_of_class(label) * margin < 1 ? -sign_of_class(label) : 0;
}

static double multinomial_value(double log_odds_of_own, UNUSED double label, double tau)
{
    return logistic_value(log_odds_of_own, 1, tau);
}

static bool is_whole(double label)
{
    return label == floor(label) && fabs(label) <= 0x1p53;
}

const struct loss_entry LOSSES[LOSS_KINDS] = {
    [LOSS_SQUARED] = {.name = "squared",
                      .value = squared_value,
                      .slope = squared_slope,
                      .curvature = squared_curvature,
                      .of_residual = true,
                      .quadratic = true,
                      .slope_scale = 0.25,
                      .work = 1},
    [LOSS_LOGISTIC] = {.name = "logistic",
                       .value = logistic_value,
                       .slope = logistic_slope,
                       .curvature = logistic_curvature,
                       .link = log_odds,
                       .inverse_link = sigmoid,
                       .accepts = is_class,
                       .labels = "0/1 or -1/1",
                       .two_classes = true,
                       .slope_scale = 1,
                       .work = 20},
    [LOSS_QUANTILE] = {.name = "quantile",
                       .value = quantile_value,
                       .slope = quantile_slope,
                       .surrogate = LOSS_SQUARED,
                       .best_margin = identity,
                       .of_residual = true,
                       .has_tau = true,
                       .slope_scale = 1,
                       .work = 1},
    [LOSS_POISSON] = {.name = "poisson",
                      .value = poisson_value,
                      .slope = poisson_slope,
                      .curvature = poisson_curvature,
                      .link = bounded_log,
                      .inverse_link = bounded_exp,
                      .best_margin = bounded_log,
                      .accepts = is_not_negative,
                      .labels = "0 or more",
                      .log_link = true,
                      .slope_scale = 0.5,
                      .work = 20},
    [LOSS_GAMMA] = {.name = "gamma",
                    .value = gamma_value,
                    .slope = gamma_slope,
                    .curvature = gamma_curvature,
                    .link = bounded_log,
                    .inverse_link = bounded_exp,
                    .best_margin = bounded_log,
                    .accepts = is_positive,
                    .labels = "above 0",
                    .log_link = true,
                    .slope_scale = 0.5,
                    .work = 20},
    [LOSS_HINGE] = {.name = "hinge",
                    .value = hinge_value,
                    .slope = hinge_slope,
                    .surrogate = LOSS_LOGISTIC,
                    .best_margin = sign_of_class,
                    .accepts = is_class,
                    .labels = "0/1 or -1/1",
                    .two_classes = true,
                    .slope_scale = 0.5,
                    .work = 1},
    [LOSS_MULTINOMIAL] = {.name = "multinomial",
                          .value = multinomial_value,
                          .accepts = is_whole,
                          .labels = "whole numbers",
                          .many_classes = true},
};

const char *loss_choice(size_t place)
{
    return place < LOSS_KINDS ? LOSSES[place].name : NULL;
}

const char *loss_smooth_choice(size_t place)
{
    for (size_t kind = 0; kind < LOSS_KINDS; kind++)
        if (LOSSES[kind].curvature && place-- == 0)
            return LOSSES[kind].name;
    return NULL;
}

bool loss_from_name(const char *name, enum loss_kind *kind)
{
    size_t place = 0;
    if (!choices_find(loss_choice, name, &place))
        return false;
    *kind = (enum loss_kind)place;
    return true;
}

static const struct {
    const char *name;
    double (*inverse)(double margin);
} LINKS[LINK_KINDS] = {
    [LINK_AUTO] = {"auto", NULL},
    [LINK_IDENTITY] = {"identity", NULL},
    [LINK_LOGIT] = {"logit", sigmoid},
    [LINK_LOG] = {"log", bounded_exp},
};

const char *link_choice(size_t place)
{
    return place < LINK_KINDS ? LINKS[place].name : NULL;
}

bool link_suits(enum link_kind link, struct loss loss)
{
    const struct loss_entry *entry = loss_entry(loss);
    return link == LINK_AUTO ||
           (LINKS[link].inverse == entry->inverse_link && !entry->many_classes);
}

double link_prediction(enum link_kind link, struct loss loss, double margin)
{
    return LINKS[link].inverse ? LINKS[link].inverse(margin) : loss_prediction(loss, margin);
}
