#include "score.h"

enum {
    RELIABILITY_BINS = 10,
};

bool score_add(struct score *score, const struct scored_row *row)
{
    const double weight = row_mass(row), prediction = loss_prediction(score->loss, row->margin);
    score->weight += weight;
    score->loss_sum += weight * row->loss;
    score->right += row->right ? weight : 0;
    score->covered += row->label <= prediction ? weight : 0;
    score->squared_errors += weight * (prediction - row->label) * (prediction - row->label);
    score->predictions += weight * prediction;
    score->labels += weight * row->label;
    score->unseen_rows += row->unseen ? row->count : 0;
    return !loss_entry(score->loss)->two_classes ||
           tally_add(&score->margins[row->label > 0], row->margin, weight);
}

bool figure_set(json_t *figures, const char *name, double value)
{
    return !json_object_set_new(figures, name, isfinite(value) ? json_real(value) : json_null());
}

struct bin {
    double weight, predictions, positives;
};

/* Goes through the rows of both classes by rising margin, and returns the AUC. Rows with one margin
 * count half against each other, and stay in one bin. */
static double rank_rows(struct score *score, struct bin bins[RELIABILITY_BINS])
{
    struct tally *tally = score->margins;
    const struct tally_entry *entry[2] = {tally_sort(&tally[0]), tally_sort(&tally[1])};
    size_t at[2] = {0, 0};
    double below[2] = {0, 0}, pairs = 0;
    while (at[0] < tally[0].size || at[1] < tally[1].size) {
        double margin = INFINITY, weight[2] = {0, 0};
        for (int label = 0; label < 2; label++)
            if (at[label] < tally[label].size)
                margin = fmin(margin, entry[label][at[label]].value);
        for (int label = 0; label < 2; label++)
            if (at[label] < tally[label].size && entry[label][at[label]].value == margin)
                weight[label] = entry[label][at[label]++].weight;
        const double both = weight[0] + weight[1];
        const double rank = (below[0] + below[1] + both / 2) / score->weight;
        struct bin *bin = &bins[(size_t)fmin(rank * RELIABILITY_BINS, RELIABILITY_BINS - 1)];
        bin->weight += both;
        bin->predictions += both * loss_prediction(score->loss, margin);
        bin->positives += weight[1];
        pairs += weight[1] * (below[0] + weight[0] / 2);
        below[0] += weight[0];
        below[1] += weight[1];
    }
    return pairs / below[0] / below[1];
}

static bool describe_ranking(struct score *score, json_t *figures)
{
    struct bin bins[RELIABILITY_BINS] = {0};
    if (!figure_set(figures, "auc", rank_rows(score, bins)))
        return false;
    if (!loss_entry(score->loss)->inverse_link)
        return true;
    json_t *list = json_array();
    int failed = 0;
    for (const struct bin *bin = bins; bin < bins + RELIABILITY_BINS; bin++)
        if (bin->weight > 0)
            failed |= json_array_append_new(
                list, json_pack("{sf sf sf}", "share", bin->weight / score->weight, "predicted",
                                bin->predictions / bin->weight, "observed",
                                bin->positives / bin->weight));
    return !json_object_set_new(figures, "reliability", list) && !failed;
}

bool score_describe(struct score *score, json_t *figures)
{
    const struct loss_entry *loss = loss_entry(score->loss);
    const struct {
        const char *name;
        bool suits;
        double value;
    } all[] = {
        {"loss", true, score->loss_sum / score->weight},
        {"deviance", loss->log_link, score->loss_sum / score->weight},
        {"rmse", loss->quadratic || loss->log_link, sqrt(score->squared_errors / score->weight)},
        {"accuracy", loss->two_classes || loss->many_classes, score->right / score->weight},
        {"calibration", loss->inverse_link != NULL, score->predictions / score->labels},
        {"coverage", loss->has_tau, score->covered / score->weight},
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (all[i].suits && !figure_set(figures, all[i].name, all[i].value))
            return false;
    return !loss->two_classes || describe_ranking(score, figures);
}

void score_free(struct score *score)
{
    tally_free(&score->margins[0]);
    tally_free(&score->margins[1]);
}
