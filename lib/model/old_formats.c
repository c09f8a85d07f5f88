#include "model/old_formats.h"

#include "ensemble/selector.h"
#include "ensemble/sparse_pair.h"
#include "ensemble/start.h"
#include "model/model.h"
#include "model/saved_options.h"

#define UNUSED __attribute__((unused))

/* Format 1 has these options, by position. */
static void load_options(const saew_model *model, void *object, struct archive *archive)
{
    struct settings *settings = object;
    static const char *const LOSS[] = {"squared", "logistic", "quantile"};
    static const char *const SCHEDULE[] = {"auto", "fixed", "confidence", "grid"};
    static const char *const NUMBER[] = {
        "tau",           "max_nonzero",    "dimension", "radius",          "alpha", "exponent",
        "length_factor", "gradient_bound", "delta",     "start_intercept", "layer", "window"};
    uint32_t chosen[2];
    archive_u32(archive, chosen, 2);
    const bool known =
        chosen[0] < sizeof LOSS / sizeof *LOSS && chosen[1] < sizeof SCHEDULE / sizeof *SCHEDULE;
    if (!archive_require(archive, known, "an option is out of range"))
        return;
    settings_set_choice(option_named("loss"), LOSS[chosen[0]], settings, archive);
    settings_set_choice(option_named("schedule"), SCHEDULE[chosen[1]], settings, archive);
    for (size_t k = 0; k < sizeof NUMBER / sizeof *NUMBER; k++)
        settings_load_number(option_named(NUMBER[k]), settings, archive);

    uint32_t kept = 0, started = 0;
    settings_load_slot_count(settings, model->table.count, archive);
    archive_u32(archive, &kept, 1);
    archive_u32(archive, &started, 1);
    if (!archive_require(archive, kept <= settings->slots, "it keeps more features than it has"))
        return;
    if (!sparse_reserve(&settings->keep, kept)) {
        archive_no_memory(archive);
        return;
    }
    settings->keep.size = kept;
    archive_slots(archive, settings->keep.slot.bytes, kept, settings->slots);
    archive_sparse(archive, &settings->start, started, settings->slots);
}

/* Formats 1 to 3 have the recent loss as two fading sums. Those of format 1 open the first block.
 * The other two have blocks as well, with only their means, and so of equal weight. */
static void load_recent_losses(UNUSED const saew_model *model, void *object,
                               struct archive *archive)
{
    struct counters *counters = object;
    const double block_examples = 64;
    struct loss_monitor *monitor = &counters->monitor;
    monitor->open = (struct loss_sums){.estimate = NAN, .constant = NAN};
    archive_f64(archive, &monitor->open.predictions, 1);
    archive_f64(archive, &monitor->open.weight, 1);
    if (archive_format(archive) == 1) {
        monitor->open = monitor->open.weight > 0 ? monitor->open : (struct loss_sums){0};
        return;
    }
    peaks_transfer(&counters->row_weights, archive);
    archive_f64(archive, &monitor->open.predictions, 1);
    archive_f64(archive, &monitor->open.weight, 1);
    archive_u64(archive, &monitor->examples, 1);
    archive_u64(archive, &monitor->blocks, 1);
    for (size_t i = 0; i < monitor->blocks && i < MONITOR_BLOCKS; i++) {
        const double weight = block_examples * counters->loss_weight / (double)counters->step;
        double mean = 0;
        archive_f64(archive, &mean, 1);
        monitor->block[i] = (struct loss_sums){weight, weight * mean, NAN, NAN};
    }
    archive_f64(archive, &(double){0}, 1); /* the baseline */
    archive_f64(archive, &monitor->threshold, 1);
    archive_flag(archive, &monitor->worse);
    archive_u64(archive, &monitor->setbacks, 1);
}

/* Format 1 has the sum of the weights and their number. */
static void load_row_weights(UNUSED const saew_model *model, void *object, struct archive *archive)
{
    double sum = 0, rows = 0;
    archive_finite(archive, &sum, 1);
    archive_finite(archive, &rows, 1);
    if (archive_require(archive, sum >= 0, "the sum of the weights is negative") && sum > 0 &&
        rows >= 1)
        row_weights_add(object, sum / rows);
}

/* In format 1, only SAEW took the start, and a flag says whether there was one. */
static void load_start(UNUSED const saew_model *model, void *object, struct archive *archive)
{
    struct start *start = object;
    archive_flag(archive, &(bool){false});
    start->intercept = 0;
    start->slots = 0;
}

/* Formats 1 to 3 count only the labels above 0, and no turns, which are taken to be the most. */
static void load_label_counts(const saew_model *model, void *object, struct archive *archive)
{
    struct row_stats *stats = object;
    size_t positives = 0;
    stats->turns = 2 * (stats->rises < stats->falls ? stats->rises : stats->falls);
    archive_size(archive, &positives, stats->rows, "the ensemble's count of rows");
    if (loss_entry(model->settings.loss)->two_classes) {
        stats->labels[label_bucket(0)] = stats->rows - positives;
        stats->labels[label_bucket(1)] = positives;
    }
}

static void load_assessments(UNUSED const saew_model *model, void *object,
                             UNUSED struct archive *archive)
{
    const struct sparse_pair *pair = object;
    const struct sparse weights = sparse_view(&pair->weights[SPARSE_REFIT]);
    for (size_t i = 0; i < weights.size; i++)
        ((struct assessment *)pair->assessments.bytes)[i] = unassessed(weights.value[i]);
}

/* Formats 1 to 3 list the chunks, each with a factor on the weights of its rows. A row's offset and
 * count follow its entries, if it has them. */
static void load_window_chunk(const saew_model *model, void *object, struct archive *archive)
{
    const struct loss loss = model->settings.loss;
    double factor = 0;
    uint64_t number = 1, rows = 0;
    archive_finite(archive, &factor, 1);
    archive_u64(archive, &number, archive_format(archive) > 1);
    archive_u64(archive, &rows, 1);
    for (; rows > 0 && archive_ok(archive); rows--) {
        struct kept_row header = {.number = number++, .copies = 1};
        uint32_t has_extras = 0;
        archive_finite(archive, &header.label, 1);
        archive_finite(archive, &header.weight, 1);
        archive_finite(archive, &header.estimate, 1);
        archive_u32(archive, &header.size, 1);
        archive_u32(archive, &has_extras, 1);
        archive_f32(archive, &header.to_mixture, archive_format(archive) > 1);
        header.weight *= factor;
        struct kept_row *row = window_load_row(object, &header, model->table.count, loss, archive);
        if (row && has_extras) {
            archive_finite(archive, &row->offset, 1);
            archive_finite(archive, &row->copies, 1);
            kept_row_check(row, loss, archive);
        }
    }
}

/* Format 1 has no history. Those of formats 2 and 3 also sample the rows of the window. */
static void load_history(const saew_model *model, void *object, struct archive *archive)
{
    struct window *window = object;
    if (archive_format(archive) > 1)
        history_transfer(&window->history,
                         window->rows ? window_row(window, 0)->number : UINT64_MAX,
                         model->table.count, model->settings.loss, archive);
}

/* Formats 2 and 3 have one rate for both classes, which began at a quarter. */
static void load_history_rates(UNUSED const saew_model *model, void *object,
                               struct archive *archive)
{
    size_t *halvings = ((struct history *)object)->halvings;
    archive_size(archive, &halvings[0], HISTORY_MOST_HALVINGS - 2, "the rate of sampling");
    halvings[1] = halvings[0] += 2;
}

/* Formats 1 to 3 have a test against AdaGrad here, and took any labels in runs for sorted. */
static void load_sorting(UNUSED const saew_model *model, void *object, struct archive *archive)
{
    struct selector *selector = object;
    paired_test_transfer(&(struct paired_test){0}, archive);
    if (selector->has_refit && labels_come_in_runs(selector->stats))
        selector->sorted_until = 2 * selector->stats->rows;
}

/* Format 3 could rest AdaGrad, and says whether, for how many rows, on what test and three sums. */
static void skip_rest(UNUSED const saew_model *model, UNUSED void *object, struct archive *archive)
{
    if (archive_format(archive) < 3)
        return;
    archive_flag(archive, &(bool){false});
    archive_u64(archive, &(uint64_t){0}, 1);
    paired_test_transfer(&(struct paired_test){0}, archive);
    archive_f64(archive, (double[3]){0}, 3);
}

static const struct {
    uint32_t since; /* the first format that has the part as it is now */
    /* NULL if earlier formats lack the part, so that it stays as in a new model. */
    void (*load)(const saew_model *model, void *object, struct archive *archive);
} OLD_PARTS[PARTS] = {
    [PART_OPTIONS] = {2, load_options},
    [PART_RECENT_LOSSES] = {4, load_recent_losses},
    [PART_PEAKS] = {2, NULL},
    [PART_EVICTOR] = {2, NULL},
    [PART_SCHEMA] = {2, NULL},
    [PART_CROSSES] = {2, NULL},
    [PART_ROW_WEIGHTS] = {2, load_row_weights},
    [PART_START] = {2, load_start},
    [PART_LABEL_COUNTS] = {4, load_label_counts},
    [PART_OFFSETS] = {2, NULL},
    [PART_ASSESSMENTS] = {3, load_assessments},
    [PART_WINDOW_EVICTIONS] = {2, NULL},
    [PART_WINDOW_ENTRY] = {4, load_window_chunk},
    [PART_HISTORY] = {4, load_history},
    [PART_HISTORY_RATES] = {4, load_history_rates},
    [PART_CLASS_HISTORY] = {4, NULL},
    [PART_REPLAYS] = {4, NULL},
    [PART_SORTING] = {4, load_sorting},
    [PART_REST] = {4, skip_rest},
};

bool old_formats_load(saew_model *model, enum saved_part part, void *object,
                      struct archive *archive)
{
    const bool old = archive_format(archive) < OLD_PARTS[part].since;
    if (old && OLD_PARTS[part].load)
        OLD_PARTS[part].load(model, object, archive);
    return old;
}
