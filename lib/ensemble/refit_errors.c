#include "ensemble/refit_errors.h"

#include <stdlib.h>

#include "saew/information.h"
#include "saew/projection.h"
#include "tune/common/tune.h"

enum {
    FEWEST_RIVALS = 16,
    MOST_RIVALS = INFORMATION_MOST / 8,
};

/* With fewer rows than this beyond the weights, the noise is not known. */
static const double FEWEST_FREE_ROWS = 5;

/* Rows that have had no event are taken to have had this much of one, or this share of those due
 * with no weight if that is less. The interval then reaches from 4 events down to 1 in 400. */
static const double FEWEST_EVENTS = 0.1;

/* A step of the margin, over which the curvature is seen to rise or fall. */
static const double NUDGE = 0.01;

/* Curvature that changes more slowly than this is as good as constant. */
static const double SLOWEST_FALL = 1e-3;

/* A weight has this many times the variance that it would have alone, if it has a near-copy. */
static const double COPY_INFLATION = 2;

/* A feature that the rows have. Column 0 stands for all that they have not. */
struct column {
    double hits, sum, squares; /* the last two are under the rows' weights */
    double centre;             /* its mean if every row has it, else 0 */
    double start;
    bool kept;
    bool fractional; /* some value is not a whole number */
    struct of_class {
        double weight;
        size_t variable; /* its place in the joint solve, where 0 is the intercept's; else 0 */
        double score, curvature, noise;
        double row_curvature; /* in the margin, over the rows that have the feature */
        double rise;          /* the same sum of its derivative, with the sign of each value */
    } own;
};

struct analysis {
    const struct refit_fit *fit;
    saew_examples rows;
    size_t first; /* the rows before it are not used */
    const double *copies;
    double total_weight, total_copies;
    uint32_t *column_of; /* by slot */
    struct block columns;
    size_t count;
    double *normaliser;        /* by row: the log of the sum of exp(margin) over the classes */
    double *slope, *curvature; /* by row, times its weight */
    double *rise;              /* by row: the curvature's derivative in the margin */
    double dispersion;
    struct sparse_buffer ranking;
};

/* One class's part of the tuning. */
struct part {
    size_t class, size;
    double intercept;
    struct refit_weight *weight;
};

static struct column *column_at(const struct analysis *all, uint64_t slot)
{
    return (struct column *)all->columns.bytes + all->column_of[slot];
}

static bool survey(struct analysis *all)
{
    const struct refit_fit *fit = all->fit;
    const saew_matrix x = all->rows.x;
    for (size_t i = all->first; i < x.rows; i++) {
        const double weight = refit_data_weight(fit->data, i);
        all->total_weight += weight;
        all->total_copies += all->copies ? all->copies[i] : 1;
        for (size_t k = x.indptr[i]; k < x.indptr[i + 1]; k++) {
            const uint64_t slot = x.entries.index[k];
            if (!all->column_of[slot]) {
                if (!block_reserve(&all->columns, all->count + 1, sizeof(struct column)))
                    return false;
                all->column_of[slot] = (uint32_t)all->count++;
                column_at(all, slot)->start = start_weight(fit->start, slot);
            }
            struct column *column = column_at(all, slot);
            column->hits += x.entries.value[k] != 0;
            column->fractional |= x.entries.value[k] != floor(x.entries.value[k]);
            column->sum += weight * x.entries.value[k];
            column->squares += weight * x.entries.value[k] * x.entries.value[k];
        }
    }
    struct column *column = all->columns.bytes;
    for (size_t c = 1; c < all->count; c++)
        column[c].centre =
            column[c].hits == (double)(x.rows - all->first) ? column[c].sum / all->total_weight : 0;
    for (size_t k = 0; k < fit->keep_count; k++)
        column_at(all, fit->keep[k])->kept = true;
    return sparse_reserve(&all->ranking, all->count);
}

static void find_margins(struct analysis *all, struct part part, double *margin)
{
    struct column *column = all->columns.bytes;
    for (size_t c = 0; c < all->count; c++)
        column[c].own = (struct of_class){0};
    for (size_t j = 0; j < part.size; j++)
        column_at(all, part.weight[j].slot)->own.weight = part.weight[j].value;
    const saew_matrix x = all->rows.x;
    for (size_t i = all->first; i < x.rows; i++) {
        double sum =
            refit_data_offset(all->fit->data, i) + part.intercept - all->fit->start->intercept;
        for (size_t k = x.indptr[i]; k < x.indptr[i + 1]; k++) {
            const struct column *own = column_at(all, x.entries.index[k]);
            sum += (own->own.weight - own->start) * x.entries.value[k];
        }
        margin[i] = clip(sum, LARGEST_MARGIN);
    }
}

/* For a quantile, the intercept was moved after the fit, and is here moved back. */
static void find_slopes(struct analysis *all, struct part part)
{
    const struct refit_fit *fit = all->fit;
    const struct loss_entry *entry = loss_entry(fit->loss);
    const struct loss smooth = {entry->curvature ? fit->loss.kind : entry->surrogate, 0};
    find_margins(all, part, all->slope);
    double mean = 0;
    for (size_t i = all->first; i < all->rows.x.rows; i++) {
        const double label = all->rows.y[i], weight = refit_data_weight(fit->data, i);
        if (fit->classes) {
            const double chance = exp(all->slope[i] - all->normaliser[i]);
            all->slope[i] = chance - (label == (double)part.class);
            all->curvature[i] = weight * chance * (1 - chance);
            all->rise[i] = all->curvature[i] * (1 - 2 * chance);
        } else {
            const double nudged = loss_slope(smooth, all->slope[i] + NUDGE, label);
            all->slope[i] = loss_slope(smooth, all->slope[i], label);
            all->curvature[i] = weight * loss_curvature(smooth, all->slope[i], label);
            all->rise[i] =
                (weight * loss_curvature(smooth, nudged, label) - all->curvature[i]) / NUDGE;
        }
        mean += weight * all->slope[i] / all->total_weight;
    }
    for (size_t i = all->first; i < all->rows.x.rows; i++)
        all->slope[i] = refit_data_weight(fit->data, i) * (all->slope[i] - entry->has_tau * mean);
}

/* The copies of a row are independent, and its weight is not more evidence. */
static void sum_scores(struct analysis *all)
{
    const saew_matrix x = all->rows.x;
    double noise = 0, curvature = 0;
    for (size_t i = all->first; i < x.rows; i++) {
        const double slope = all->slope[i], each = all->copies ? 1 / all->copies[i] : 1;
        noise += slope * slope * each;
        curvature += all->curvature[i];
        for (size_t k = x.indptr[i]; k < x.indptr[i + 1]; k++) {
            struct column *column = column_at(all, x.entries.index[k]);
            const double value = x.entries.value[k] - column->centre, score = -slope * value;
            column->own.score += score;
            column->own.curvature += all->curvature[i] * value * value;
            column->own.noise += score * score * each;
            column->own.row_curvature += value != 0 ? all->curvature[i] : 0;
            column->own.rise += all->rise[i] * ((value > 0) - (value < 0));
        }
    }
    all->dispersion = noise / curvature;
}

/* Gives a variable to the `most` columns of the support that have the most values. Or gives it to
 * those outside that are nearest to entering, as a near-copy of one inside is. */
static size_t choose(struct analysis *all, bool support, size_t most, size_t variables)
{
    struct column *column = all->columns.bytes;
    all->ranking.size = 0;
    for (uint32_t c = 1; c < all->count; c++)
        if ((column[c].own.weight != 0) == support && column[c].own.curvature > 0)
            sparse_append(&all->ranking, c,
                          support ? column[c].hits
                                  : column[c].own.score / sqrt(column[c].own.curvature));
    uint32_t *chosen = all->ranking.slot.bytes;
    const size_t count = keep_largest(chosen, all->ranking.value.bytes, all->ranking.size, most);
    for (size_t k = 0; k < count; k++)
        column[chosen[k]].own.variable = variables++;
    return variables;
}

/* Sorted rows are dealt out, since their neighbours agree whatever the noise. */
static size_t batch_of(const struct analysis *all, size_t row)
{
    const size_t done = row - all->first, rows = all->rows.x.rows - all->first;
    return all->fit->sorted ? done % INFORMATION_BATCHES : done * INFORMATION_BATCHES / rows;
}

static void centre_batches(double *batch)
{
    double mean = 0;
    for (size_t b = 0; b < INFORMATION_BATCHES; b++)
        mean += batch[b] / INFORMATION_BATCHES;
    for (size_t b = 0; b < INFORMATION_BATCHES; b++)
        batch[b] -= mean;
}

static void pose(const struct analysis *all, struct information *joint)
{
    const saew_matrix x = all->rows.x;
    struct triangle_values row = {.value = {1}};
    joint->role[0] = ROLE_KEPT;
    for (size_t i = all->first; i < x.rows; i++) {
        row.size = 1;
        for (size_t k = x.indptr[i]; k < x.indptr[i + 1]; k++) {
            const struct column *column = column_at(all, x.entries.index[k]);
            if (column->own.variable) {
                row.variable[row.size] = (uint16_t)column->own.variable;
                row.value[row.size++] = x.entries.value[k] - column->centre;
            }
        }
        information_add(joint, &row, all->curvature[i] / all->dispersion);
        joint->score[0] -= all->slope[i] / all->dispersion;
        const double score =
            -all->slope[i] / all->dispersion / (all->copies ? sqrt(all->copies[i]) : 1);
        const size_t batch = batch_of(all, i);
        for (size_t k = 0; k < row.size; k++)
            joint->batch[row.variable[k]][batch] += score * row.value[k];
    }
    for (size_t k = 0; k < joint->size; k++)
        centre_batches(joint->batch[k]);
    information_finish(joint);
    const struct column *column = all->columns.bytes;
    for (size_t c = 1; c < all->count; c++) {
        const struct of_class *own = &column[c].own;
        if (!own->variable)
            continue;
        joint->role[own->variable] = own->weight == 0 ? ROLE_RIVAL
                                     : column[c].kept ? ROLE_KEPT
                                                      : ROLE_CHOSEN;
        joint->weight[own->variable] = own->weight;
        joint->score[own->variable] = own->score / all->dispersion;
    }
}

/* A move from a weight to the best one, and its standard error. */
struct move {
    double step, error;
};

/* Under a log or logit link, a weight multiplies the events that its rows expect, and the curvature
 * with them. Newton's step gives the number that they have had, and this takes Wald's interval to
 * the score interval for that number. On the scale of the margin, that has the half-width of an
 * inverse hyperbolic sine (Newcombe, 2001). It is the same wherever the weight stands, even with no
 * event at all, when the best weight is infinite and the fit has stopped by chance.
 *
 * With two classes, the curvature falls more slowly where both are common, and that counts as more
 * events. A category or a word is told from a near-copy only by the rows that have one without the
 * other. Its error shows how few events those expect, and a larger weight is taken to leave fewer.
 */
static struct move by_events(const struct analysis *all, const struct column *column,
                             struct move newton)
{
    const struct of_class *own = &column->own;
    const double alone = own->row_curvature / all->dispersion, apart = pow(newton.error, -2);
    const bool copied =
        !column->fractional && column->centre == 0 && COPY_INFLATION * apart < alone;
    const double fall = copied ? copysign(1, own->weight) : -own->rise / own->row_curvature;
    if (!(fabs(fall) > SLOWEST_FALL))
        return newton;
    const double expected = (copied ? apart : alone) / (fall * fall);
    const double unit = copysign(sqrt(expected) * newton.error, fall);
    const double due = expected * exp(own->weight / unit);
    const double events = fmax(expected * (1 - newton.step / unit), FEWEST_EVENTS * fmin(due, 1));
    return (struct move){unit * log(expected / events), fabs(unit) * asinh(1 / sqrt(events))};
}

static struct assessment assess(const struct analysis *all, const struct information *joint,
                                const struct refit_weight *weight, double free_rows)
{
    const struct column *column = column_at(all, weight->slot);
    const struct of_class *own = &column->own;
    const double mean = column->sum / all->total_weight;
    const double spread = sqrt(fmax(column->squares / all->total_weight - mean * mean, 0));
    const double step = own->variable ? joint->unbiased[own->variable] - weight->value
                                      : own->score / own->curvature;
    const double variance =
        own->variable ? joint->variance[own->variable]
                      : fmax(all->dispersion, own->noise / own->curvature) / own->curvature;
    struct move move = {step, sqrt(variance)};
    if (!loss_entry(all->fit->loss)->of_residual)
        move = by_events(all, column, move);
    const double unbiased = weight->value + move.step;

    /* The last factor takes the normal quantile to Student's. */
    const double error = move.error * sqrt(all->total_copies / free_rows) *
                         (1 + 1.4 / fmin(free_rows, INFORMATION_BATCHES));
    return free_rows >= FEWEST_FREE_ROWS && isfinite(unbiased) && error > 0
               ? (struct assessment){.unbiased = unbiased, .error = error, .spread = spread}
               : (struct assessment){
                     .unbiased = weight->value, .error = INFINITY, .spread = spread};
}

static bool assess_part(struct analysis *all, struct part part)
{
    find_slopes(all, part);
    sum_scores(all);
    const size_t rivals = part.size < FEWEST_RIVALS ? FEWEST_RIVALS
                          : part.size < MOST_RIVALS ? part.size
                                                    : MOST_RIVALS;
    const size_t inside = choose(all, true, INFORMATION_MOST - 1 - rivals, 1);
    struct information *joint = information_new(choose(all, false, rivals, inside));
    if (!joint)
        return false;
    pose(all, joint);
    information_solve(joint);
    for (size_t j = 0; j < part.size; j++)
        part.weight[j].assessment =
            assess(all, joint, part.weight + j, all->total_copies - (double)part.size - 1);
    information_free(joint);
    return true;
}

static struct part part_at(const struct refit_fit *fit, size_t class, struct refit_weight *first)
{
    const saew_tuning *tuning = fit->tuning;
    return fit->classes ? (struct part){class, (size_t)tuning->task_size[class],
                                        tuning->task_intercept[class], first}
                        : (struct part){0, tuning->size, tuning->intercept, first};
}

static bool assess_all(struct analysis *all, struct refit_weight *weight)
{
    const struct refit_fit *fit = all->fit;
    for (size_t class = 0, first = 0; class < fit->classes; class ++) {
        const struct part part = part_at(fit, class, weight + first);
        find_margins(all, part, all->slope);
        for (size_t i = all->first; i < all->rows.x.rows; i++) {
            const double sum = class ? all->normaliser[i] : -INFINITY, margin = all->slope[i];
            all->normaliser[i] = fmax(sum, margin) + log1p(exp(-fabs(sum - margin)));
        }
        first += part.size;
    }
    for (size_t class = 0, first = 0; first < fit->tuning->size; class ++) {
        const struct part part = part_at(fit, class, weight + first);
        if (part.size && !assess_part(all, part))
            return false;
        first += part.size;
    }
    return true;
}

struct refit_weight *refit_errors(const struct refit_fit *fit)
{
    const saew_tuning *tuning = fit->tuning;
    struct refit_weight *weight = calloc(tuning->size + 1, sizeof *weight);
    if (!weight || tuning->size == 0)
        return weight;
    for (size_t j = 0; j < tuning->size; j++)
        weight[j] = (struct refit_weight){.slot = tuning->index[j], .value = tuning->weight[j]};
    const size_t rows = fit->data->builder.rows;
    double *by_row = calloc(4 * rows, sizeof *by_row);
    struct analysis all = {
        .fit = fit,
        .rows = row_builder_examples(&fit->data->builder),
        .first = fit->data->first,
        .copies = row_builder_extras(&fit->data->builder).count,
        .column_of = calloc(fit->slots, sizeof(uint32_t)),
        .count = 1,
    };
    bool done = by_row && all.column_of && block_reserve(&all.columns, 1, sizeof(struct column));
    if (done) {
        all.slope = by_row;
        all.curvature = by_row + rows;
        all.normaliser = by_row + 2 * rows;
        all.rise = by_row + 3 * rows;
        done = survey(&all) && assess_all(&all, weight);
    }
    free(by_row);
    free(all.column_of);
    block_free(&all.columns);
    sparse_free(&all.ranking);
    if (!done)
        free(weight);
    return done ? weight : NULL;
}
