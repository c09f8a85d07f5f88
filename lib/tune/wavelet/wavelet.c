/* The orthogonal wavelet in which signals are sparsest. The loss has many local minima, so the
 * filter grows from Haar's by two taps at a time. Each length descends on a sample, from the best
 * shorter filter and from other starts, and the best of those then descends on all the signals. */
#include <cblas.h>
#include <stdlib.h>

#include "base/error.h"
#include "tune/common/folds.h"
#include "tune/wavelet/daubechies.h"
#include "tune/wavelet/sparsity.h"

enum {
    DEFAULT_TAPS = 8,
    MOST_DEFAULT_LEVELS = 4,
    SAMPLE_VALUES = 4096,
    PADDINGS = 3,
    RANDOM_STARTS = 160,
    MOST_STEPS = 100,
    MOST_HALVINGS = 20,
};

static const double DEFAULT_ERROR = 0.1;
static const double SEARCH_PROGRESS = 0.95;

/* A descent ends once a step gains less than this share of the loss. */
static const double ROUGH = 1e-4, FINE = 1e-8;

/* No step turns the angles further, and each must gain this share of what its slope promises. */
static const double LONGEST_STEP = 0.5, SUFFICIENT_GAIN = 1e-4;

/* A start near the best has each angle within this share of its range. */
static const double NEAR = 0.3;

struct point {
    struct lattice lattice;
    double loss, gradient[MOST_ANGLES];
};

/* The BFGS update of an inverse Hessian, whose lower triangle is kept. */
static void update_inverse(double *inverse, const struct point *from, const struct point *to)
{
    const int size = (int)from->lattice.angles;
    double step[MOST_ANGLES], change[MOST_ANGLES], image[MOST_ANGLES];
    for (int k = 0; k < size; k++) {
        step[k] = to->lattice.angle[k] - from->lattice.angle[k];
        change[k] = to->gradient[k] - from->gradient[k];
    }
    const double curvature = cblas_ddot(size, step, 1, change, 1);
    if (!(curvature > 0))
        return;
    cblas_dsymv(CblasColMajor, CblasLower, size, 1, inverse, size, change, 1, 0, image, 1);
    const double stretch = 1 + cblas_ddot(size, change, 1, image, 1) / curvature;
    cblas_dsyr2(CblasColMajor, CblasLower, size, -1 / curvature, step, 1, image, 1, inverse, size);
    cblas_dsyr(CblasColMajor, CblasLower, size, stretch / curvature, step, 1, inverse, size);
}

/* Returns whether some step along `direction` lowered the loss enough. */
static bool search_line(struct sparsity *sparsity, struct signals signals, const struct point *from,
                        const double *direction, struct point *to)
{
    const int size = (int)from->lattice.angles;
    const double slope = cblas_ddot(size, direction, 1, from->gradient, 1);
    double length = fmin(1, LONGEST_STEP / cblas_dnrm2(size, direction, 1));
    for (int k = 0; k < MOST_HALVINGS && slope < 0 && run_may_go_on(sparsity->run); k++) {
        to->lattice = from->lattice;
        cblas_daxpy(size, length, direction, 1, to->lattice.angle, 1);
        to->loss = sparsity_loss(sparsity, &to->lattice, signals, to->gradient);
        if (to->loss <= from->loss + SUFFICIENT_GAIN * length * slope)
            return true;
        length /= 2;
    }
    return false;
}

static struct point descend(struct sparsity *sparsity, struct signals signals, struct lattice start,
                            double tolerance)
{
    const int size = (int)start.angles;
    double inverse[MOST_ANGLES * MOST_ANGLES] = {0}, direction[MOST_ANGLES];
    struct point point = {.lattice = start}, next;
    point.loss = sparsity_loss(sparsity, &start, signals, point.gradient);
    for (int k = 0; k < size; k++)
        inverse[k * size + k] = 1 / point.loss;
    for (int step = 0; step < MOST_STEPS && size > 0; step++) {
        cblas_dsymv(CblasColMajor, CblasLower, size, -1, inverse, size, point.gradient, 1, 0,
                    direction, 1);
        if (!search_line(sparsity, signals, &point, direction, &next))
            break;
        update_inverse(inverse, &point, &next);
        const double gain = point.loss - next.loss;
        point = next;
        if (gain <= tolerance * point.loss)
            break;
    }
    return point;
}

/* The filter with two more taps, of 0, `before` of which go before it. One at each end leaves the
 * transform as it was. */
static struct lattice pad(const struct lattice *shorter, size_t before)
{
    double filter[MOST_TAPS] = {0};
    lattice_filter(shorter, filter + before);
    return lattice_of(filter, lattice_taps(shorter) + 2);
}

/* The starts are the shorter filter in each place, those for smooth signals, and then in turn one
 * at random and one near the best so far. */
static struct lattice start_at(struct run *run, size_t k, const struct lattice *shorter,
                               struct lattice best)
{
    const size_t taps = lattice_taps(shorter) + 2;
    if (k < PADDINGS)
        return pad(shorter, k);
    if (k < PADDINGS + daubechies_phases(taps)) {
        double filter[MOST_TAPS];
        daubechies_filter(taps, k - PADDINGS, filter);
        return lattice_of(filter, taps);
    }
    for (size_t j = 0; j < best.angles; j++)
        best.angle[j] += (k % 2 ? NEAR : 1) * M_PI * (run_uniform(run) - 0.5);
    return best;
}

/* The best filter of two more taps, on the way to `taps`. */
static struct lattice grow(struct sparsity *sparsity, struct signals signals,
                           const struct lattice *shorter, size_t taps)
{
    struct run *run = sparsity->run;
    const size_t enough = (SAMPLE_VALUES + signals.length - 1) / signals.length;
    const struct signals sample =
        signals_part(signals, 0, enough < signals.count ? enough : signals.count);
    const struct point padded = descend(sparsity, signals, pad(shorter, 1), ROUGH);
    struct point best = descend(sparsity, sample, padded.lattice, ROUGH);
    const size_t angles = best.lattice.angles;
    const size_t starts = PADDINGS + daubechies_phases(2 * angles + 2) + RANDOM_STARTS;
    for (size_t k = 0; k < starts && run_may_go_on(run); k++) {
        const struct point found =
            descend(sparsity, sample, start_at(run, k, shorter, best.lattice), ROUGH);
        best = found.loss < best.loss ? found : best;
        const double reached = (double)angles - 1 + (double)k / (double)starts;
        run_report(run, pow(2 * reached / (double)(taps - 2), 3) * SEARCH_PROGRESS, INFINITY);
    }
    best = descend(sparsity, signals, best.lattice, ROUGH);
    return best.loss < padded.loss ? best.lattice : padded.lattice;
}

static struct lattice refine(struct sparsity *sparsity, struct signals signals,
                             const struct lattice *lattice)
{
    run_extend(sparsity->run);
    sparsity_needed(sparsity, lattice, signals);
    return descend(sparsity, signals, *lattice, FINE).lattice;
}

/* Fits on `train` and judges on `held_out`. With `all` signals it then fits again on those. */
static void learn(saew_tuning **tuning, struct sparsity *sparsity, size_t taps,
                  struct signals train, struct signals held_out, struct signals all)
{
    struct run *run = sparsity->run;
    struct lattice lattice = {0};
    saew_tuning result = {.taps = taps,
                          .levels = (double)sparsity->levels,
                          .error = sparsity->error,
                          .folds = all.count > train.count};
    result.baseline_loss = sparsity_needed(sparsity, &lattice, held_out);
    while (lattice_taps(&lattice) < taps && !run->code) {
        sparsity_needed(sparsity, &lattice, train);
        lattice = grow(sparsity, train, &lattice, taps);
    }
    lattice = refine(sparsity, train, &lattice);
    result.validation_loss = sparsity_needed(sparsity, &lattice, held_out);
    if (all.count > train.count)
        lattice = refine(sparsity, all, &lattice);
    sparsity_needed(sparsity, &lattice, all);
    result.penalty = sparsity->lambda;
    run_report(run, 1, result.validation_loss);
    saew_tuning *made = run->code ? NULL : malloc(sizeof *made + taps * sizeof(double));
    if (made) {
        *made = result;
        made->filter = (double *)(made + 1);
        lattice_filter(&lattice, made->filter);
        *tuning = made;
    } else if (!run->code) {
        run->code = error_no_memory(run->error);
    }
}

/* Each level halves the signal. */
static int choose_levels(size_t length, size_t *levels, saew_error *error)
{
    size_t most = 0;
    while (length && (length >> most) % 2 == 0)
        most++;
    if (!most)
        return error_set(
            error, SAEW_INVALID,
            "a row has %zu values, and each level halves them: the length must be even", length);
    if (*levels > most)
        return error_set(error, SAEW_INVALID,
                         "a row has %zu values, and %zu levels need a multiple of 2^%zu: this "
                         "length allows at most %zu",
                         length, *levels, *levels, most);
    if (!*levels)
        *levels = most < MOST_DEFAULT_LEVELS ? most : MOST_DEFAULT_LEVELS;
    return SAEW_OK;
}

static int tune(saew_tuning **tuning, struct run *run, const saew_examples *examples,
                const saew_examples *validation)
{
    const struct tune_settings *settings = run->settings;
    struct signals all, held_out;
    size_t levels = settings->levels;
    if (signals_load(&all, run, examples, 0))
        return run->code;
    if (signals_variation(all) == 0)
        return error_set(run->error, SAEW_INVALID, "nothing to learn from: no signal varies");
    if (choose_levels(all.length, &levels, run->error))
        return SAEW_INVALID;
    struct signals train = all;
    if (validation && signals_load(&held_out, run, validation, all.length))
        return error_wrap(run->error, run->code, "validation");
    if (!validation) {
        train.count -= (all.count + HELD_OUT_ONE_IN - 1) / HELD_OUT_ONE_IN;
        held_out = signals_part(all, train.count, all.count - train.count);
    }
    if (signals_variation(train) == 0 || signals_variation(held_out) == 0)
        return error_set(run->error, SAEW_INVALID,
                         "nothing to learn from: it takes a signal that varies to fit on, and "
                         "another to validate on");
    struct sparsity sparsity;
    if (!sparsity_new(&sparsity, run, all.count > held_out.count ? all.count : held_out.count,
                      all.length, levels, settings->error > 0 ? settings->error : DEFAULT_ERROR))
        learn(tuning, &sparsity, settings->taps ? settings->taps : DEFAULT_TAPS, train, held_out,
              all);
    return run->code;
}

int tune_wavelet(saew_tuning **tuning, const saew_examples *train, const saew_examples *validation,
                 const struct tune_settings *settings, saew_error *error)
{
    if (settings->taps % 2 || settings->taps > MOST_TAPS)
        return error_set(error, SAEW_INVALID,
                         "an orthogonal filter has an even number of taps, here from 2 to %d, not "
                         "%zu",
                         MOST_TAPS, settings->taps);
    if (settings->error >= 1)
        return error_set(error, SAEW_INVALID,
                         "error is a share of the signals, and must be below 1");
    struct run run = run_begin(settings, error);
    run.code = tune(tuning, &run, train, validation);
    return run_end(&run);
}
