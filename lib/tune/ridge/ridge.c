/* A ridge penalty for each feature. The best common penalty is the start, and SRBA goes on from it
 * in stages. An exact fit judges each stage: one that gains restores some of SRBA's rate, and one
 * that does not is undone and lowers it. */
#include "tune/common/early_stopping.h"
#include "tune/ridge/srba.h"

enum {
    MOST_STAGES = 60,
    STAGE_PERIODS = 4,
    PATIENCE = 4, /* stages in a row that gain next to nothing */
};

/* Where the search starts. Least squares shrinks a weight by 2 / (2 + penalty): here to a tenth. */
static const double FIRST_PENALTY = 20;

/* Bounds on a penalty, over the columns' variance. Beyond them the weights no longer change. */
static const double LEAST_PENALTY = 1e-9, MOST_PENALTY = 1e7;

/* The least penalty that SRBA starts from, as a share of the column's variance. */
static const double LEAST_START = 0.03;

static const double RATE_GROWTH = 1.2, RATE_CUT = 0.4;
static const double NEGLIGIBLE_GAIN = 1e-4;
static const double COMMON_PROGRESS = 0.2;

struct ridge {
    struct solver solver;
    struct srba srba;
    size_t columns;
    double *best;
    double unit; /* the largest variance of a column */
};

static void set_penalty(struct ridge *ridge, double penalty)
{
    for (size_t j = 0; j < ridge->columns; j++)
        ridge->solver.ridge[j] = penalty;
}

static void evaluate(void *context, struct probe *probe)
{
    struct ridge *ridge = context;
    set_penalty(ridge, exp(probe->log_penalty));
    solver_probe(&ridge->solver, probe);
}

/* Fits exactly at the present penalties, and puts SRBA's z and v at their fixed point. */
static double settle(struct ridge *ridge)
{
    struct folds *folds = &ridge->solver.folds;
    for (size_t k = 0; k < folds->count; k++) {
        folds->fold[k].v = ridge->srba.fold[k].now.v;
        memset(folds->fold[k].v, 0, (ridge->columns + 1) * sizeof(double));
    }
    const double loss = solver_evaluate(&ridge->solver, ridge->solver.hypergradient);
    for (size_t k = 0; k < folds->count; k++)
        memcpy(ridge->srba.fold[k].now.z, folds->fold[k].w, (ridge->columns + 1) * sizeof(double));
    return loss;
}

/* The validation loss after one stage; infinite if it ran away or the budget ended it. */
static double run_stage(struct ridge *ridge)
{
    struct srba *srba = &ridge->srba;
    srba_calibrate(srba);
    for (int period = 0; period < STAGE_PERIODS; period++) {
        if (!srba_period(srba)) {
            srba->step_share /= 2;
            return INFINITY;
        }
    }
    const double loss = settle(ridge);
    return run_may_go_on(ridge->solver.run) ? loss : INFINITY;
}

/* The hypergradient in log(penalty) vanishes with the penalty, so raise those that are near 0. */
static double lift_penalties(struct ridge *ridge)
{
    struct solver *solver = &ridge->solver;
    for (size_t j = 0; j < ridge->columns; j++) {
        const double deviation = solver->data.column[j].deviation;
        solver->ridge[j] = fmax(solver->ridge[j], LEAST_START * deviation * deviation);
    }
    folds_recall(&solver->folds);
    return settle(ridge);
}

static double tune_each(struct ridge *ridge, double loss)
{
    struct solver *solver = &ridge->solver;
    struct srba *srba = &ridge->srba;
    const size_t bytes = ridge->columns * sizeof *ridge->best;
    const double first_rate = srba->rate;
    struct early_stopping stopping;
    if (early_stopping_new(&stopping, solver, solver->ridge))
        return loss;
    bool gained = true, wanted = early_stopping_check(&stopping, loss);
    loss = lift_penalties(ridge);
    memcpy(ridge->best, solver->ridge, bytes);
    for (int stage = 1, idle = 0; stage <= MOST_STAGES && idle < PATIENCE; stage++) {
        if (!wanted || !run_may_go_on(solver->run))
            break;
        if (!gained) {
            folds_recall(&solver->folds);
            settle(ridge);
        }
        const double trial = run_stage(ridge);
        idle = trial < (1 - NEGLIGIBLE_GAIN) * loss ? 0 : idle + 1;
        gained = trial < loss;
        srba->rate = fmin(srba->rate * (gained ? RATE_GROWTH : RATE_CUT), first_rate);
        if (gained) {
            loss = trial;
            memcpy(ridge->best, solver->ridge, bytes);
            folds_remember(&solver->folds);
            wanted = early_stopping_check(&stopping, loss);
        } else {
            memcpy(solver->ridge, ridge->best, bytes);
        }
        run_report(solver->run, COMMON_PROGRESS + (1 - COMMON_PROGRESS) * stage / MOST_STAGES,
                   loss);
    }
    return early_stopping_finish(&stopping);
}

static void tune(struct ridge *ridge, saew_tuning **tuning)
{
    struct solver *solver = &ridge->solver;
    const struct search search = {
        .run = solver->run,
        .context = ridge,
        .evaluate = evaluate,
        .state = &solver->folds,
        .remember = folds_remember,
        .recall = folds_recall,
        .progress_to = COMMON_PROGRESS,
    };
    const struct probe common = search_penalty(&search, FIRST_PENALTY * ridge->unit);
    set_penalty(ridge, exp(common.log_penalty));
    const double loss = tune_each(ridge, common.loss);
    solver_finish(solver, tuning, exp(common.log_penalty), loss);
}

int tune_ridge(saew_tuning **tuning, const saew_examples *train, const saew_examples *validation,
               const struct tune_settings *settings, saew_error *error)
{
    struct run run = run_begin(settings, error);
    struct ridge ridge = {0};
    if (solver_new(&ridge.solver, &run, train, validation, true))
        return run_end(&run);
    ridge.columns = ridge.solver.data.train.columns;
    double least_variance = INFINITY;
    for (size_t j = 0; j < ridge.columns; j++) {
        const double deviation = ridge.solver.data.column[j].deviation;
        ridge.unit = fmax(ridge.unit, deviation * deviation);
        least_variance =
            deviation > 0 ? fmin(least_variance, deviation * deviation) : least_variance;
    }
    ridge.best = run_doubles(&run, ridge.columns);
    if (!srba_new(&ridge.srba, &ridge.solver, SRBA_RECURSIVE, LEAST_PENALTY * least_variance,
                  MOST_PENALTY * ridge.unit))
        tune(&ridge, tuning);
    return run_end(&run);
}
