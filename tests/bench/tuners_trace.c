/* Prints "seconds oracle_calls validation_loss" as SRBA or a baseline tunes a ridge penalty for
 * each feature of a logistic model. The loss is that of an exact fit at the present penalties,
 * which is made off the clock. tests/bench/tuners runs this.
 *
 * usage: tuners_trace METHOD RATE DECAY PASSES SEED TRAIN_ROWS VALIDATION_ROWS COLUMNS < DOUBLES
 *
 * METHOD is an enum srba_method, RATE a factor on its outer rate, and after t periods all steps are
 * times t^-DECAY. The input is the training values by row, their labels, and the same for
 * validation. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tune/ridge/srba.h"

enum argument {
    METHOD = 1,
    RATE,
    DECAY,
    PASSES,
    SEED,
    TRAIN_ROWS,
    VALIDATION_ROWS,
    COLUMNS,
    COUNT
};

static const double FIRST_PENALTY = 0.1, LEAST_PENALTY = 1e-9, MOST_PENALTY = 1e7;

/* Of the periods between two lines, and between two calibrations. */
static const double LINE_GROWTH = 1.25, CALIBRATION_GROWTH = 4;

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static saew_examples read_rows(struct run *run, size_t rows, size_t columns)
{
    const size_t cells = rows * columns;
    double *numbers = run_doubles(run, cells + rows);
    if (!numbers || fread(numbers, sizeof *numbers, cells + rows, stdin) != cells + rows)
        return (saew_examples){0};
    return (saew_examples){
        {rows, columns, NULL, {cells, numbers, NULL, NULL}}, numbers + cells, NULL};
}

static void trace(struct srba *srba, const double *number)
{
    const double rate = srba->rate * number[RATE];
    const double most_calls = number[PASSES] * (number[TRAIN_ROWS] + number[VALIDATION_ROWS]);
    double seconds = 0, next_line = 1, next_calibration = 1, inner_step = 0;
    bool going = true;
    printf("0 0 %.12g\n", solver_evaluate(srba->solver, NULL));
    for (long count = 1; going; count++) {
        const double start = cpu_seconds(), period = (double)count;
        if (period >= next_calibration) {
            srba_calibrate(srba);
            inner_step = srba->inner_step;
            next_calibration *= CALIBRATION_GROWTH;
        }
        srba->rate = rate * pow(period, -number[DECAY]);
        srba->inner_step = inner_step * pow(period, -number[DECAY]);
        going = srba_period(srba) && srba->oracle_calls < most_calls;
        seconds += cpu_seconds() - start;
        if (period >= next_line || !going) {
            printf("%g %g %.12g\n", seconds, srba->oracle_calls,
                   solver_evaluate(srba->solver, NULL));
            next_line = period * LINE_GROWTH;
        }
    }
}

int main(int argc, char **argv)
{
    if (argc != COUNT) {
        fputs("tuners_trace: run tests/bench/tuners instead\n", stderr);
        return 2;
    }
    double number[COUNT];
    for (int k = METHOD; k < COUNT; k++)
        number[k] = strtod(argv[k], NULL);
    const struct tune_settings settings = {.loss = LOSS_LOGISTIC, .seed = (uint64_t)number[SEED]};
    saew_error error;
    struct run run = run_begin(&settings, &error);
    const size_t columns = (size_t)number[COLUMNS];
    const saew_examples train = read_rows(&run, (size_t)number[TRAIN_ROWS], columns);
    const saew_examples validation = read_rows(&run, (size_t)number[VALIDATION_ROWS], columns);
    struct solver solver;
    struct srba srba;
    if (!solver_new(&solver, &run, &train, &validation, false) &&
        !srba_new(&srba, &solver, (enum srba_method)number[METHOD], LEAST_PENALTY, MOST_PENALTY)) {
        solver.tolerance = 1e-14;
        for (size_t j = 0; j < solver.data.train.columns; j++)
            solver.ridge[j] = FIRST_PENALTY;
        trace(&srba, number);
    }
    if (run_end(&run))
        fprintf(stderr, "tuners_trace: %s\n", error.message);
    return run.code != SAEW_OK;
}
