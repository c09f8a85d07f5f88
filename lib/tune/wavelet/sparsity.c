#include "tune/wavelet/sparsity.h"

#include <cblas.h>
#include <float.h>

enum {
    BISECTIONS = 40
};

int sparsity_new(struct sparsity *sparsity, struct run *run, size_t count, size_t length,
                 size_t levels, double error)
{
    *sparsity = (struct sparsity){.run = run, .levels = levels, .error = error};
    sparsity->input = run_doubles(run, 2 * length + levels * MOST_TAPS);
    sparsity->coefficient = run_doubles(run, length);
    sparsity->adjoint = run_doubles(run, length + MOST_TAPS);
    sparsity->all_coefficients = run_allocate(run, count, length * sizeof(double));
    return run->code;
}

static void set_filter(struct sparsity *sparsity, const struct lattice *lattice)
{
    const size_t taps = sparsity->taps = lattice_taps(lattice);
    lattice_filter(lattice, sparsity->low);
    for (size_t k = 0; k < taps; k++)
        sparsity->high[k] = (k % 2 ? -1 : 1) * sparsity->low[taps - 1 - k];
}

/* Where among `size` values a level's wrapped input starts: taps / 2 - 1 before the first. */
static size_t wrapped_start(size_t taps, size_t size)
{
    size_t at = 0;
    for (size_t k = 1; k < taps / 2; k++)
        at = (at ? at : size) - 1;
    return at;
}

/* Each level replaces the first values by their approximation and then their detail. Returns the
 * end of the levels' inputs. */
static const double *transform(struct sparsity *sparsity, const double *signal, size_t length,
                               double *coefficient)
{
    const size_t taps = sparsity->taps;
    double *input = sparsity->input;
    memcpy(coefficient, signal, length * sizeof *signal);
    for (size_t level = 0; level < sparsity->levels; level++) {
        const size_t size = length >> level;
        for (size_t k = 0, at = wrapped_start(taps, size); k < size + taps; k++) {
            input[k] = coefficient[at];
            at = at + 1 < size ? at + 1 : 0;
        }
        for (size_t i = 0; i < size / 2; i++) {
            double low = 0, high = 0;
            for (size_t k = 0; k < taps; k++) {
                low += sparsity->low[k] * input[2 * i + k];
                high += sparsity->high[k] * input[2 * i + k];
            }
            coefficient[i] = low;
            coefficient[size / 2 + i] = high;
        }
        input += size + taps;
    }
    run_spend(sparsity->run, 2.0 * (double)(length * taps));
    return input;
}

/* Takes a gradient in the last transform's coefficients, which it spends, and adds to `by_tap`. */
static void reverse(struct sparsity *sparsity, const double *input, size_t length, double *slope,
                    double *restrict by_tap)
{
    const size_t taps = sparsity->taps;
    double *restrict adjoint = sparsity->adjoint, by_high[MOST_TAPS] = {0};
    for (size_t level = sparsity->levels; level-- > 0;) {
        const size_t size = length >> level;
        input -= size + taps;
        memset(adjoint, 0, (size + taps) * sizeof *adjoint);
        for (size_t i = 0; i < size / 2; i++) {
            const double low = slope[i], high = slope[size / 2 + i];
            for (size_t k = 0; k < taps; k++) {
                by_tap[k] += low * input[2 * i + k];
                by_high[k] += high * input[2 * i + k];
                adjoint[2 * i + k] += low * sparsity->low[k] + high * sparsity->high[k];
            }
        }
        memset(slope, 0, size * sizeof *slope);
        for (size_t k = 0, at = wrapped_start(taps, size); k < size + taps; k++) {
            slope[at] += adjoint[k];
            at = at + 1 < size ? at + 1 : 0;
        }
    }
    for (size_t k = 0; k < taps; k++)
        by_tap[taps - 1 - k] += (k % 2 ? -1 : 1) * by_high[k];
    run_spend(sparsity->run, (double)(4 * length * taps));
}

double sparsity_loss(struct sparsity *sparsity, const struct lattice *lattice,
                     struct signals signals, double *gradient)
{
    const double total = cblas_dasum((int)signals.count, signals.weight, 1);
    const double unit = 1 / sparsity->lambda;
    double *coefficient = sparsity->coefficient, by_tap[MOST_TAPS] = {0}, loss = 0;
    set_filter(sparsity, lattice);
    for (size_t i = 0; i < signals.count && !sparsity->run->code; i++) {
        const double share = signals.weight[i] / total / (double)signals.length;
        const double *input =
            transform(sparsity, signals.value + i * signals.length, signals.length, coefficient);
        for (size_t k = 0; k < signals.length; k++) {
            const double c = unit * coefficient[k];
            const double square = c * c, inverse = square > 1 ? 1 / square : 1;
            loss += share * (square > 1 ? 1 - inverse / 2 : square / 2);
            coefficient[k] = share * unit * c * inverse * inverse;
        }
        reverse(sparsity, input, signals.length, coefficient, by_tap);
    }
    lattice_gradient(lattice, by_tap, gradient);
    return loss;
}

/* The weighted sum of the squares below lambda, and count of the others. */
static double dropped(struct sparsity *sparsity, struct signals signals, double *kept)
{
    const double *coefficient = sparsity->all_coefficients;
    double sum = 0;
    *kept = 0;
    for (size_t i = 0; i < signals.count; i++) {
        for (size_t k = 0; k < signals.length; k++, coefficient++) {
            const bool is_kept = fabs(*coefficient) >= sparsity->lambda;
            sum += signals.weight[i] * !is_kept * *coefficient * *coefficient;
            *kept += signals.weight[i] * is_kept;
        }
    }
    run_spend(sparsity->run, (double)(signals.count * signals.length));
    return sum;
}

double sparsity_needed(struct sparsity *sparsity, const struct lattice *lattice,
                       struct signals signals)
{
    const double total = cblas_dasum((int)signals.count, signals.weight, 1);
    const double allowed = sparsity->error * sparsity->error * signals_variation(signals);
    double above = 0, kept;
    set_filter(sparsity, lattice);
    for (size_t i = 0; i < signals.count; i++) {
        double *coefficient = sparsity->all_coefficients + i * signals.length;
        transform(sparsity, signals.value + i * signals.length, signals.length, coefficient);
        above = fmax(above, fabs(coefficient[cblas_idamax((int)signals.length, coefficient, 1)]));
    }
    double below = fmax(sqrt(allowed / total / (double)signals.length), DBL_EPSILON * above);
    for (int step = 0; step < BISECTIONS; step++) {
        sparsity->lambda = sqrt(below) * sqrt(above);
        *(dropped(sparsity, signals, &kept) > allowed ? &above : &below) = sparsity->lambda;
    }
    /* Of the coefficients at the threshold itself, as many go as the error still allows. */
    sparsity->lambda = below;
    const double left = allowed - dropped(sparsity, signals, &kept);
    return (kept - left / below / below) / total;
}
