#include "saew/auto/evidence.h"

#include <math.h>

#include "saew/auto/clipping.h"

/* Two large gradients can agree by chance, so squares above the expected ones count this often. */
static const double COINCIDENCE = 2;

/* Noise beyond this many times the members' own lies along a few directions, as when a dependence
 * among them breaks. It is then known only roughly, and counts by its square. */
static const double NARROW = 2;

/* A lower level is believed no more than this one. Gradients also vanish where a loss is flat. */
static const double LEAST_LEVEL = 0.01;

/* The dispersion stays above this share of the point, so that rounding is never taken for data. */
static const double RESOLUTION = 1e-10;

/* One large gradient is no contradiction. It shows in the members' squares, and as much in the
 * alternating sum as in the innovation, so the chi-squareds are divided by those. */
static void weigh_innovation(const struct active *active, const double *innovation,
                             struct evidence *evidence)
{
    const struct member *member = active->members.bytes;
    const double doubt = 1 + evidence->rows / active->risk.rows; /* the model's own error */
    double weight = 0, seen = 0;
    for (size_t i = 0; i < active->size; i++) {
        const double expected = expected_squares(active, i);
        const double squares = fmax(row_squares(active, i), expected);
        const double chi_squared = member[i].presence * pow(innovation[i], 2) / squares / doubt;
        evidence->largest = fmax(evidence->largest, chi_squared);
        evidence->usual += chi_squared;
        weight += member[i].presence;
        seen += squares / expected;
    }
    evidence->usual /= weight;
    evidence->freedom = (double)active->size;
    const double along = active->fresh.alternating / evidence->rows / evidence->freedom;
    const double each = 1 + COINCIDENCE * (seen / evidence->freedom - 1);
    const double noise = fmax(along * fmax(along / NARROW / fmax(each, 1), 1), each);
    evidence->whole =
        risk_chi_squared(&active->risk, innovation) / (evidence->rows * doubt * noise);
}

void evidence_add_secant(const struct active *active, double rows, double dispersion,
                         struct secant *secant)
{
    if (dispersion == 0 || active->size == 0)
        return;
    const struct seat *seat = seats_of(active);
    double point[ACTIVE_MOST] = {0}, expected[ACTIVE_MOST];
    for (size_t i = 0; i < active->size; i++)
        point[i] = seat[i].point;
    const double square = risk_gradient(&active->risk, point, dispersion, expected);
    secant->information += rows * square / dispersion / dispersion;
    for (size_t i = 0; i < active->size; i++)
        secant->gain -= (seat[i].sum - rows * expected[i]) *
                        (point[i] - variables_of(active)[i].mean) / dispersion;
}

struct evidence evidence_weigh(const struct active *active, double dispersion, double inflation,
                               bool noisy)
{
    const double rows = active->fresh.rows;
    struct evidence evidence = {.rows = rows,
                                .gradients = active->fresh.gradients,
                                .character = character_of(active, inflation, noisy)};
    if (dispersion == 0)
        evidence.character.level = 1;
    if (dispersion == 0 || active->size == 0)
        return evidence;

    const struct member *member = active->members.bytes;
    double point[ACTIVE_MOST], move[ACTIVE_MOST], innovation[ACTIVE_MOST];
    for (size_t i = 0; i < active->size; i++) {
        move[i] = member[i].fresh.moves / rows;
        point[i] = member[i].centre + move[i];
    }
    risk_gradient(&active->risk, point, dispersion, innovation);
    evidence.least_level =
        fmin(pow(RESOLUTION * risk_length(&active->risk, point) / dispersion, 2), 1);
    evidence.moved = risk_length(&active->risk, move);
    evidence.model_slope = -rows * evidence.moved * evidence.moved / dispersion;
    double centre_slope = 0, squares = 0, expected = 0;
    for (size_t i = 0; i < active->size; i++) {
        squares += move[i] * move[i] * row_squares(active, i);
        expected += move[i] * move[i] * expected_squares(active, i);
        centre_slope += member[i].centre_slope * move[i];
        evidence.slope += member[i].fresh.sum * move[i];
        evidence.model_slope += rows * innovation[i] * move[i];
        innovation[i] = member[i].fresh.sum - rows * innovation[i];
    }
    evidence.moved_level = expected > 0 ? squares / expected : 0;
    evidence.alternating = active->fresh.along_move;
    evidence.began_downhill = centre_slope < 0;
    weigh_innovation(active, innovation, &evidence);
    return evidence;
}

double evidence_noise(const struct evidence *evidence, double inflation)
{
    const double level =
        evidence->character.lull ? 1 : fmax(evidence->character.level, LEAST_LEVEL);
    return inflation * fmax(level, sqrt(level));
}

/* The model may be far off on the members that moved, and one row may be most of the slope. But in
 * an explosion both are to be expected. */
double evidence_uphill(const struct evidence *evidence, double inflation)
{
    const double level = fmax(evidence->character.level, 1);
    const double noise =
        fmax(evidence_noise(evidence, inflation), inflation * evidence->moved_level / level);
    const double seen = level > OUTLIER ? 0 : ALTERNATING_SHARE * evidence->alternating;
    const double error =
        sqrt(fmax(evidence->moved * evidence->moved * evidence->rows * noise, seen));
    return error > 0 && (evidence->began_downhill || evidence->slope < 0) ? evidence->slope / error
                                                                          : 0;
}
