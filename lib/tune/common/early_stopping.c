#include "tune/common/early_stopping.h"

enum {
    MOST_SETBACKS = 3
};

int referee_new(struct referee *referee, struct solver *solver, double *penalty)
{
    *referee = (struct referee){.solver = solver, .own_loss = INFINITY, .last_loss = INFINITY};
    referee->penalty = penalty;
    referee->chosen = run_doubles(solver->run, solver->data.train.columns);
    return solver->run->code;
}

static double own_loss(struct solver *solver)
{
    const struct folds *folds = &solver->folds;
    const struct rows *rows = folds->referee.rows;
    double sum = 0;
    for (size_t k = 0; k < folds->count; k++) {
        const double *w = folds->fold[k].best_w;
        rows_predict(rows, w, w[rows->columns], solver->margin);
        sum += side_loss(&folds->referee, solver->run, solver->margin);
    }
    return sum / (double)folds->count;
}

bool referee_judge(struct referee *referee, double validation_loss)
{
    struct solver *solver = referee->solver;
    const double share = solver->folds.referee_share;
    const double loss = share > 0 ? own_loss(solver) : validation_loss;
    referee->setbacks = loss > referee->last_loss ? referee->setbacks + 1 : 0;
    referee->last_loss = loss;
    referee->is_past_choice = loss > referee->own_loss;
    if (referee->is_past_choice)
        return referee->setbacks < MOST_SETBACKS;
    referee->own_loss = loss;
    referee->held_out_loss = share * loss + (1 - share) * validation_loss;
    memcpy(referee->chosen, referee->penalty, solver->data.train.columns * sizeof(double));
    return true;
}

double referee_conclude(struct referee *referee)
{
    struct solver *solver = referee->solver;
    memcpy(referee->penalty, referee->chosen, solver->data.train.columns * sizeof(double));
    if (referee->is_past_choice) {
        run_extend(solver->run);
        folds_recall(&solver->folds);
        solver_evaluate(solver, NULL);
        folds_remember(&solver->folds);
    }
    return referee->held_out_loss;
}
