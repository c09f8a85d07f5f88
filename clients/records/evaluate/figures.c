#include "figures.h"

/* Counts can add up to more than an integer holds. */
static json_t *json_of_rows(double rows)
{
    return rows < 0x1p63 ? json_integer((json_int_t)rows) : json_real(rows);
}

static bool describe_model(struct score *score, json_t *figures)
{
    return score_describe(score, figures) &&
           !(loss_entry(score->loss)->many_classes &&
             json_object_set_new(figures, "unseen_rows", json_of_rows(score->unseen_rows)));
}

static bool describe_constant(struct constant *constant, json_t *figures)
{
    const double loss = constant_loss(constant);
    return figure_set(figures, "constant_loss", loss) &&
           (!loss_entry(constant->loss)->quadratic ||
            figure_set(figures, "constant_rmse", sqrt(loss))) &&
           (!json_object_get(figures, "accuracy") ||
            figure_set(figures, "constant_accuracy", constant_accuracy(constant)));
}

static bool describe_comparison(struct score *rival, const struct comparison *comparison,
                                json_t *figures)
{
    const struct comparison_result test = comparison_result(comparison);
    json_t *against = json_object();
    return !json_object_set_new(figures, "against", against) && describe_model(rival, against) &&
           figure_set(figures, "difference", test.difference) &&
           figure_set(figures, "standard_error", test.standard_error) &&
           figure_set(figures, "inflation", test.inflation) &&
           figure_set(figures, "p_value", test.p_value) &&
           !json_object_set_new(figures, "significant", json_boolean(test.significant));
}

json_t *figures_of(double rows, struct score *score, struct constant *constant, struct score *rival,
                   const struct comparison *comparison)
{
    const struct loss loss = constant->loss;
    json_t *figures =
        json_pack("{so ss so*}", "rows", json_of_rows(rows), "loss_name", loss_name(loss.kind),
                  "tau", loss_entry(loss)->has_tau ? json_real(loss.tau) : NULL);
    if (describe_model(score, figures) && describe_constant(constant, figures) &&
        (!rival || describe_comparison(rival, comparison, figures)))
        return figures;
    json_decref(figures);
    return NULL;
}
