#include "eval_report.h"

#include <inttypes.h>

#include "clients/cli/connection.h"
#include "clients/cli/output.h"
#include "clients/records/evaluate/figures.h"

enum {
    CELL_WIDTH = 12,
};

/* A path need not be UTF-8, and is then null. */
static json_t *json_of_name(const scored_model *model)
{
    json_t *name = json_string(model->name);
    return name ? name : json_null();
}

static bool name_model(const scored_model *model, json_t *figures)
{
    json_t *step = json_object_get(model->export.json, "step");
    return !json_object_set_new(figures, model->live ? "model" : "export", json_of_name(model)) &&
           !(model->live && json_object_set(figures, "step", step));
}

static bool name_rival(const evaluation *all, json_t *figures)
{
    const double difference = json_real_value(json_object_get(figures, "difference"));
    return name_model(&all->model[1], json_object_get(figures, "against")) &&
           !json_object_set_new(figures, "better",
                                difference == 0 ? json_null()
                                                : json_of_name(&all->model[difference > 0]));
}

static json_t *describe(evaluation *all)
{
    struct score *rival = all->models > 1 ? &all->model[1].score : NULL;
    json_t *figures =
        figures_of(all->rows, &all->model[0].score, &all->constant, rival, &all->comparison);
    if (name_model(&all->model[0], figures) && (!rival || name_rival(all, figures)))
        return figures;
    json_decref(figures);
    return NULL;
}

static void print_name(const scored_model *model)
{
    print_text(stdout, model->name, strlen(model->name));
}

/* The columns, of which a loss has some. The deviance is the loss itself. */
static const char *const COLUMNS[] = {"loss", "rmse", "auc", "accuracy", "calibration", "coverage"};

static void print_figures(const json_t *all, const json_t *own, const char *prefix)
{
    for (size_t i = 0; i < sizeof COLUMNS / sizeof *COLUMNS; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "%s%s", prefix, COLUMNS[i]);
        const json_t *figure = json_object_get(own, name);
        if (json_is_real(figure))
            printf("%*.*g  ", CELL_WIDTH, i < 2 ? 6 : 4, json_real_value(figure));
        else if (json_object_get(all, COLUMNS[i]))
            printf("%*s  ", CELL_WIDTH, figure ? "undefined" : own ? "" : COLUMNS[i]);
    }
}

static void print_reliability(const scored_model *model, const json_t *bins)
{
    if (!bins)
        return;
    fputs("\nThe rows by the probability that ", stdout);
    print_name(model);
    printf(" gives them:\n%*s  %*s  %*s\n", CELL_WIDTH, "rows", CELL_WIDTH, "predicted", CELL_WIDTH,
           "observed");
    for (size_t i = 0; i < json_array_size(bins); i++) {
        double share = 0, predicted = 0, observed = 0;
        json_unpack(json_array_get(bins, i), "{sf sf sf}", "share", &share, "predicted", &predicted,
                    "observed", &observed);
        printf("%*.0f%%  %#*.3g  %#*.3g\n", CELL_WIDTH - 1, 100 * share, CELL_WIDTH, predicted,
               CELL_WIDTH, observed);
    }
}

static void print_comparison(const evaluation *all)
{
    const struct comparison_result test = comparison_result(&all->comparison);
    putchar('\n');
    if (test.difference == 0) {
        puts("Neither is better: their losses are the same.");
        return;
    }
    print_name(&all->model[test.difference > 0]);
    printf(" is better by %.3g", fabs(test.difference));
    if (isnan(test.standard_error)) {
        puts(", but on so few rows that could be chance.");
        return;
    }
    printf(", with a standard error of %.2g.\n%s ", test.standard_error,
           test.significant ? "That is unlikely to be chance" : "That could be chance");
    if (test.p_value < 1e-6)
        puts("(p < 0.000001).");
    else
        printf("(p = %.2g).\n", test.p_value);
    if (test.inflation > 1)
        printf("Neighbouring rows err alike, so %.1f of them count as one. If their order means "
               "nothing, shuffle them.\n",
               test.inflation);
}

static void print_screen(const evaluation *all, const json_t *figures)
{
    const struct loss loss = all->constant.loss;
    progress_clear();
    printf("%.0f row%s, %s loss", all->rows, all->rows == 1 ? "" : "s", loss_name(loss.kind));
    if (loss_entry(loss)->has_tau)
        printf(" at %g", loss.tau);
    puts(loss_entry(loss)->log_link ? " (the mean deviance)\n" : "\n");
    print_figures(figures, NULL, "");
    puts("model");
    for (size_t k = 0; k < all->models; k++) {
        print_figures(figures, k ? json_object_get(figures, "against") : figures, "");
        print_name(&all->model[k]);
        if (all->model[k].live)
            printf(", at step %" PRIu64, field_count(all->model[k].export.json, "step"));
        putchar('\n');
    }
    print_figures(figures, figures, "constant_");
    puts("the best constant");
    if (all->models == 1)
        print_reliability(&all->model[0], json_object_get(figures, "reliability"));
    else
        print_comparison(all);
}

int evaluation_report(evaluation *all, bool as_json, saew_error *error)
{
    json_t *figures = describe(all);
    if (!figures)
        return error_no_memory(error);
    if (json_is_null(json_object_get(figures, "auc")))
        note("warning: all the rows are of one class, so there is no AUC, and a constant is "
             "perfect");
    if (as_json)
        return print_json(figures, error);
    print_screen(all, figures);
    json_decref(figures);
    return SAEW_OK;
}
