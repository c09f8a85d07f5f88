/* saew_evaluate: the figures of `saew eval`, for rows in memory. */
#include <stdlib.h>

#include "base/error.h"
#include "evaluate/figures.h"
#include "saew-records.h"

struct totals {
    double rows;
    struct score score[2];
    struct constant constant;
    struct comparison comparison;
};

static int judge(struct scored_row *row, struct loss loss, const saew_outcomes *model, size_t place,
                 saew_error *error)
{
    const double label = model->y[place];
    const bool many = loss_entry(loss)->many_classes;
    if (many ? !(label >= 0 && label < MODEL_MOST_CLASSES) : !loss_accepts(loss, label))
        return error_set(error, SAEW_INVALID, "row %zu: the label %g does not suit the %s loss",
                         place, label, loss_name(loss.kind));
    row->label = loss_outcome(loss, label);
    return row_judge(row, loss, model->margin + place * model->outputs, model->outputs)
               ? SAEW_OK
               : error_set(error, SAEW_INVALID, "row %zu: the prediction is too large to score",
                           place);
}

static int add_row(struct totals *totals, const saew_rows *rows, size_t place,
                   const saew_outcomes *model, const saew_outcomes *rival, saew_error *error)
{
    struct scored_row row = {.weight = rows->weight ? rows->weight[place] : 1,
                             .count = rows->count ? rows->count[place] : 1,
                             .offset = rows->offset ? rows->offset[place] : 0};
    struct scored_row other = row;
    if (row_mass(&row) == 0)
        return SAEW_OK;
    if (judge(&row, totals->constant.loss, model, place, error) ||
        (rival && judge(&other, totals->constant.loss, rival, place, error)))
        return SAEW_INVALID;
    totals->rows += row.count;
    if (rival)
        comparison_add(&totals->comparison, row.loss, other.loss, row.weight, row.count);
    return score_add(&totals->score[0], &row) && constant_add(&totals->constant, &row) &&
                   (!rival || score_add(&totals->score[1], &other))
               ? SAEW_OK
               : error_no_memory(error);
}

int saew_evaluate(char **json, const char *name, double tau, const saew_rows *rows,
                  const saew_outcomes *model, const saew_outcomes *rival, saew_error *error)
{
    *json = NULL;
    struct loss loss = {.tau = tau};
    if (!loss_from_name(name, &loss.kind))
        return error_set(error, SAEW_INVALID, "unknown loss '%s'", name);
    struct totals totals = {.score = {{.loss = loss}, {.loss = loss}}, .constant.loss = loss};
    int code = SAEW_OK;
    for (size_t place = 0; place < rows->x.rows && !code; place++)
        code = add_row(&totals, rows, place, model, rival, error);
    if (!code && !(totals.constant.weight > 0))
        code = error_set(error, SAEW_INVALID, "there is no labelled row to score");
    if (!code) {
        json_t *figures = figures_of(totals.rows, &totals.score[0], &totals.constant,
                                     rival ? &totals.score[1] : NULL, &totals.comparison);
        *json = json_dumps(figures, JSON_COMPACT);
        json_decref(figures);
        code = *json ? SAEW_OK : error_no_memory(error);
    }
    score_free(&totals.score[0]);
    score_free(&totals.score[1]);
    constant_free(&totals.constant);
    return code;
}

void saew_figures_free(char *json)
{
    free(json);
}
