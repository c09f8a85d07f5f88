#include "tune/common/early_stopping.h"

enum {
    MOST_SETBACKS = 3
};

int early_stopping_new(struct early_stopping *stopping, struct solver *solver, double *penalty)
{
    *stopping =
        (struct early_stopping){.solver = solver, .best_loss = INFINITY, .last_loss = INFINITY};
    stopping->penalty = penalty;
    stopping->chosen = run_doubles(solver->run, solver->data.train.columns);
    return solver->run->code;
}

static double set_aside_loss(struct solver *solver)
{
    const struct folds *folds = &solver->folds;
    const struct design *design = folds->set_aside.design;
    double sum = 0;
    for (size_t k = 0; k < folds->count; k++) {
        const double *w = folds->fold[k].best_w;
        design_predict(design, w, w[design->columns], solver->margin);
        sum += side_loss(&folds->set_aside, solver->run, solver->margin);
    }
    return sum / (double)folds->count;
}

bool early_stopping_check(struct early_stopping *stopping, double validation_loss)
{
    struct solver *solver = stopping->solver;
    const double share = solver->folds.set_aside_share;
    const double loss = share > 0 ? set_aside_loss(solver) : validation_loss;
    stopping->setbacks = loss > stopping->last_loss ? stopping->setbacks + 1 : 0;
    stopping->last_loss = loss;
    stopping->is_past_choice = loss > stopping->best_loss;
    if (stopping->is_past_choice)
        return stopping->setbacks < MOST_SETBACKS;
    stopping->best_loss = loss;
    stopping->held_out_loss = share * loss + (1 - share) * validation_loss;
    memcpy(stopping->chosen, stopping->penalty, solver->data.train.columns * sizeof(double));
    return true;
}

double early_stopping_finish(struct early_stopping *stopping)
{
    struct solver *solver = stopping->solver;
    memcpy(stopping->penalty, stopping->chosen, solver->data.train.columns * sizeof(double));
    if (stopping->is_past_choice) {
        run_extend(solver->run);
        folds_recall(&solver->folds);
        solver_evaluate(solver, NULL);
        folds_remember(&solver->folds);
    }
    return stopping->held_out_loss;
}
