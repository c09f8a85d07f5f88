/* saew eval: scores one model, or compares two, on labelled rows. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "clients/cli/connection.h"
#include "clients/cli/output.h"
#include "clients/cli/spool.h"
#include "commands.h"
#include "eval_report.h"

static int name_models(evaluation *all, const arguments *given, saew_error *error)
{
    size_t position = 0;
    const char *path = argument_next(given, "export", &position);
    const char *rival = argument_text(given, "against", NULL);
    const char *rival_path = argument_text(given, "against-export", NULL);
    if (!path && !given->operand_count)
        return error_set(error, USAGE_ERROR, "expected a MODEL, or --export FILE");
    if (argument_next(given, "export", &position) || (rival && rival_path))
        return error_set(error, USAGE_ERROR,
                         "the model to compare with goes after --against or --against-export");
    all->model[0].name = path ? path : given->operands[0];
    all->model[0].live = !path;
    all->model[1].name = rival ? rival : rival_path;
    all->model[1].live = rival != NULL;
    all->models = all->model[1].name ? 2 : 1;
    return SAEW_OK;
}

/* A live model's estimate is taken once, so every row meets the same weights while it learns on. */
static int load_model(scored_model *model, const arguments *given, saew_error *error)
{
    model->export.takes_tasks = true;
    saew_client *client = NULL;
    int code = model->live ? open_client(&client, given, model->name, error)
                           : export_load(&model->export, model->name, error);
    if (!code && model->live)
        code = fetch_export(client, &model->export, error);
    saew_client_free(client);
    if (code && model->live && !access(model->name, F_OK))
        note("'%s' is a file, where a model's name is expected; an export goes after --export or "
             "--against-export",
             model->name);
    if (!code && model->export.classes && !json_object_size(model->export.classes))
        return error_set(error, SAEW_INVALID, "%s has no classes yet", model->name);
    return code;
}

/* Whether the model's margins mean what this loss takes them to. */
static bool can_score(struct loss loss, const loaded_export *model)
{
    if (model->link != LINK_AUTO)
        return link_suits(model->link, loss);
    const struct loss_entry *own = loss_entry(model->loss), *other = loss_entry(loss);
    return own->inverse_link == other->inverse_link && own->many_classes == other->many_classes;
}

/* The model's own loss or, if it has only named a link, the first that has that link. */
static int choose_loss(scored_model *model, const arguments *given, saew_error *error)
{
    struct loss *loss = &model->score.loss;
    *loss = model->export.loss;
    const char *name = argument_text(given, "loss", NULL);
    if (name && !loss_from_name(name, &loss->kind))
        return error_set(error, USAGE_ERROR, "--loss takes %s, not '%s'",
                         choices_with_bars(loss_choice).text, name);
    while (!name && !can_score(*loss, &model->export))
        loss->kind++;
    if (!can_score(*loss, &model->export))
        return error_set(error, SAEW_CONFLICT, "the %s loss has another link than %s", name,
                         model->name);
    model->negative_rate = argument_number(given, "negative-rate", 1);
    const struct model_option *rate = option_named("negative_rate");
    if (!option_in_range(rate, model->negative_rate) ||
        (model->negative_rate < 1 && !loss_entry(*loss)->two_classes))
        return error_set(error, USAGE_ERROR, "--negative-rate is for two classes, and must be %s",
                         rate->range->words);
    const bool has_tau = loss_entry(*loss)->has_tau;
    if (!has_tau && argument_given(given, "tau"))
        return error_set(error, USAGE_ERROR, "--tau is for the quantile loss only");
    const struct model_option *tau = option_named("tau");
    loss->tau = argument_number(given, "tau", has_tau && loss->tau ? loss->tau : tau->fallback);
    if (!option_in_range(tau, loss->tau))
        return error_set(error, USAGE_ERROR, "tau is %g: it must be %s", loss->tau,
                         tau->range->words);
    return SAEW_OK;
}

static int load_models(evaluation *all, const arguments *given, saew_error *error)
{
    int code = name_models(all, given, error);
    for (size_t k = 0; !code && k < all->models; k++)
        if (!(code = load_model(&all->model[k], given, error)))
            code = choose_loss(&all->model[k], given, error);
    if (code)
        return code;
    const struct loss loss = all->constant.loss = all->model[0].score.loss;
    const struct loss other = all->model[all->models - 1].score.loss;
    if (loss.kind != other.kind)
        return error_set(error, SAEW_CONFLICT,
                         "%s has the %s loss and %s the %s loss; if they share a link, --loss "
                         "scores both with one",
                         all->model[0].name, loss_name(loss.kind), all->model[1].name,
                         loss_name(other.kind));
    if (loss.tau != other.tau)
        return error_set(error, SAEW_CONFLICT,
                         "the models are of the quantiles %g and %g; --tau scores both at one",
                         loss.tau, other.tau);
    return SAEW_OK;
}

/* Two readers of one file would say most things twice. */
static void note_once(void *said, const char *text)
{
    if (!json_object_get(said, text))
        note("%s", text);
    json_object_set_new_nocheck(said, text, json_true());
}

/* With two models, an error says whose reading failed. */
static int blame(const evaluation *all, const scored_model *model, int code, saew_error *error)
{
    return code && all->models > 1 ? error_wrap(error, code, "for %s", model->name) : code;
}

static int open_files(evaluation *all, const arguments *given, struct spool *spool, json_t *said,
                      saew_error *error)
{
    char *const *paths = given->operands + all->model[0].live;
    const size_t count = given->operand_count - all->model[0].live;
    int code = all->models > 1 ? spool_fill(spool, paths, count, error) : SAEW_OK;
    for (scored_model *model = all->model; !code && model < all->model + all->models; model++) {
        struct reader_options *options = &model->source.options;
        *options = file_options_given(given);
        options->loss = loss_name(model->score.loss.kind);
        options->scoring = true;
        options->note = note_once;
        options->note_context = said;
        export_guide_reader(&model->export, options);
        model->source.stand_ins_left = spool->stand_ins;
        code = blame(all, model, source_open(&model->source, paths, count, error), error);
    }
    return code;
}

/* Two models may number their classes differently, but must sort the rows into them alike. For a
 * place of each model, `partner` has the other's, plus 1. */
struct label_pairs {
    size_t partner[2][MODEL_MOST_CLASSES];
};

static bool labels_agree(const evaluation *all, struct label_pairs *pairs)
{
    const struct loss_entry *loss = loss_entry(all->constant.loss);
    if (!loss->two_classes && !loss->many_classes)
        return all->model[0].row.label == all->model[1].row.label;
    for (size_t k = 0; k < 2; k++) {
        size_t *partner = &pairs->partner[k][(size_t)all->model[k].row.label];
        const size_t other = (size_t)all->model[!k].row.label + 1;
        if (*partner && *partner != other)
            return false;
        *partner = other;
    }
    return true;
}

/* The first model's weights and counts hold for both. */
static int score_row(evaluation *all, struct label_pairs *pairs, saew_error *error)
{
    const struct scored_row *row = &all->model[0].row;
    if (all->models > 1) {
        if (!labels_agree(all, pairs))
            return error_set(error, SAEW_CONFLICT,
                             "line %" PRIu64 ": the two models read different labels",
                             all->model[0].line);
        struct scored_row *other = &all->model[1].row;
        other->weight = row->weight;
        other->count = row->count;
        comparison_add(&all->comparison, row->loss, other->loss, row->weight, row->count);
    }
    all->rows += row->count;
    for (size_t k = 0; k < all->models; k++)
        if (!score_add(&all->model[k].score, &all->model[k].row))
            return error_no_memory(error);
    return constant_add(&all->constant, row) ? SAEW_OK : error_no_memory(error);
}

static int advance(evaluation *all, scored_model *model, saew_error *error)
{
    const int code = scored_model_advance(model, error);
    if (model == all->model && model->next == 1)
        progress_show(file_fraction(source_counts(&model->source)), "%.0f rows", all->rows);
    return blame(all, model, code, error);
}

/* A row counts only if every model could read it. */
static int score_rows(evaluation *all, saew_error *error)
{
    scored_model *first = all->model, *last = all->model + all->models - 1;
    struct label_pairs pairs = {0};
    uint64_t unpaired = 0;
    int code = SAEW_OK;
    for (int order = 0; !code;) {
        if (order <= 0)
            code = advance(all, first, error);
        if (!code && order >= 0 && last != first)
            code = advance(all, last, error);
        if (code || (!first->line && !last->line))
            break;
        order = scored_model_order(first, last);
        if (order)
            unpaired++;
        else
            code = score_row(all, &pairs, error);
    }
    struct reader_counts counts = source_counts(&first->source);
    counts.skipped += first->unknown_tasks;
    file_note_left_out(counts);
    if (unpaired)
        note("left out %" PRIu64 " row%s that only one of the models takes", unpaired,
             plural(unpaired));
    if (!code && !(all->constant.weight > 0))
        return error_set(error, SAEW_INVALID, "there is no labelled row to score");
    return code;
}

static void warn_of(const scored_model *model)
{
    margins_warn_if_unmet(&model->margins, &model->export);
    const struct score *score = &model->score;
    if (score->loss.kind == LOSS_LOGISTIC && model->negative_rate == 1 &&
        2 * score->predictions < score->labels)
        note("warning: %s predicts under half of the positives here; if these rows keep only a "
             "share "
             "of the negatives, give it as --negative-rate",
             model->name);
    const size_t known = json_object_size(model->export.classes);
    const saew_name *first_unseen = &model->source.classes.name[known];
    if (model->score.unseen_rows > 0)
        note("warning: %s lacks the class of %.0f of the rows, such as \"%.*s\"; each of those is "
             "wrong, and has a loss of 36",
             model->name, model->score.unseen_rows, (int)first_unseen->length, first_unseen->text);
}

static int run(const arguments *given, saew_error *error)
{
    evaluation all = {0};
    struct spool spool = {0};
    json_t *said = json_object();
    int code = load_models(&all, given, error);
    if (!code)
        code = open_files(&all, given, &spool, said, error);
    if (!code)
        code = score_rows(&all, error);
    for (size_t k = 0; !code && k < all.models; k++)
        warn_of(&all.model[k]);
    if (!code)
        code = evaluation_report(&all, argument_given(given, "json"), error);
    for (size_t k = 0; k < all.models; k++)
        scored_model_free(&all.model[k]);
    constant_free(&all.constant);
    spool_free(&spool);
    json_decref(said);
    return code;
}

static const option_spec options[] = {
    {"export", OPTION_TEXT, "FILE",
     "in place of MODEL, and with no daemon: what get, fit or tune printed with --json"},
    {"against", OPTION_TEXT, "MODEL", "compare with this model of the daemon"},
    {"against-export", OPTION_TEXT, "FILE", "compare with this export"},
    {"loss", OPTION_TEXT, "LOSS", "score with another loss of the same link"},
    {"tau", OPTION_NUMBER, "LEVEL", "score at another quantile"},
    {"negative-rate", OPTION_NUMBER, "SHARE",
     "the share of negative rows that these files keep; the figures are for all rows"},
    {"json", OPTION_FLAG, NULL, "print the figures as JSON"},
    {0},
};

const command eval_command = {
    .name = "eval",
    .summary = "score a model on labelled rows, or compare two",
    .operands = "[MODEL] [FILE...]",
    .max_operands = SIZE_MAX,
    .description =
        "Scores the estimate of MODEL, as it is at the start, on rows that it should not have "
        "learned. It prints the mean loss beside that of the best constant, and what suits the "
        "loss: AUC, calibration, accuracy, RMSE or coverage. Given a second model, it says which "
        "is better, and whether that could be chance. Nothing is learned. With no FILE, or with -, "
        "it reads standard input.",
    .example = "saew eval clicks held-out.csv --against clicks.good\n"
               "saew eval --export model.json new-wines.csv --json",
    .options = {options, file_options, daemon_options},
    .run = run,
};
