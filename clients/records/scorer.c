/* A scorer is an export, which does not change, and a stack of spare workspaces. A call takes one
 * for itself, and the scores that it returns are that workspace, until they are freed. */
#include <pthread.h>
#include <stdlib.h>

#include "saew-records.h"
#include "score/export.h"
#include "table/encoder.h"

enum {
    /* A workspace that has held more bytes of input or of margins than this is not kept. */
    KEPT_BYTES = 1 << 20,
};

struct workspace {
    saew_scores shown;
    saew_scorer *scorer;
    struct workspace *next;
    struct encoder encoder;
    struct linear_scratch scratch;
    bool explains;
    struct block prediction, margin, probability, base, term_start, slot;
    struct buffer terms;
};

struct saew_scorer {
    loaded_export export;
    pthread_mutex_t lock; /* for the two below */
    struct workspace *spare;
    size_t users; /* the owner, and each workspace that is taken */
};

static int make(saew_scorer **made, json_t *json, const json_error_t *problem, saew_error *error)
{
    saew_scorer *scorer = *made = calloc(1, sizeof *scorer);
    if (!scorer) {
        json_decref(json);
        return error_no_memory(error);
    }
    pthread_mutex_init(&scorer->lock, NULL);
    scorer->users = 1;
    scorer->export.takes_tasks = true;
    int code = export_take(&scorer->export, json, problem, "this", error);
    if (!code && scorer->export.classes && !scorer->export.models->outputs)
        code = error_set(error, SAEW_INVALID, "this model has no classes yet");
    if (code) {
        saew_scorer_free(scorer);
        *made = NULL;
    }
    return code;
}

int saew_scorer_new(saew_scorer **scorer, const char *json, size_t length, saew_error *error)
{
    json_error_t problem;
    json_t *parsed = json_loadb(json, length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &problem);
    return make(scorer, parsed, &problem, error);
}

int saew_scorer_from_reply(saew_scorer **scorer, const saew_reply *estimate, saew_error *error)
{
    *scorer = NULL;
    json_t *exported = export_reply(estimate);
    return exported ? make(scorer, exported, NULL, error) : error_no_memory(error);
}

static void free_workspace(struct workspace *work)
{
    struct block *const blocks[] = {&work->prediction, &work->margin, &work->probability,
                                    &work->base,       &work->slot,   &work->term_start};
    for (size_t place = 0; place < sizeof blocks / sizeof(struct block *); place++)
        block_free(blocks[place]);
    encoder_free(&work->encoder);
    linear_scratch_free(&work->scratch);
    buffer_free(&work->terms);
    free(work);
}

/* Ends one use of the scorer, and gives it the workspace, if any. */
static void leave(saew_scorer *scorer, struct workspace *work)
{
    pthread_mutex_lock(&scorer->lock);
    if (work) {
        work->next = scorer->spare;
        scorer->spare = work;
    }
    const bool is_last = --scorer->users == 0;
    pthread_mutex_unlock(&scorer->lock);
    if (!is_last)
        return;
    while ((work = scorer->spare)) {
        scorer->spare = work->next;
        free_workspace(work);
    }
    export_free(&scorer->export);
    pthread_mutex_destroy(&scorer->lock);
    free(scorer);
}

void saew_scorer_free(saew_scorer *scorer)
{
    if (scorer)
        leave(scorer, NULL);
}

void saew_scores_free(const saew_scores *scores)
{
    struct workspace *work = (struct workspace *)scores;
    if (!work)
        return;
    saew_scorer *scorer = work->scorer;
    const bool is_kept = scores->notes && work->encoder.objects.tokens.copy.size <= KEPT_BYTES &&
                         work->margin.size + work->scratch.slot.size <= KEPT_BYTES;
    if (!is_kept)
        free_workspace(work);
    leave(scorer, is_kept ? work : NULL);
}

static struct workspace *take_workspace(saew_scorer *scorer, int flags)
{
    pthread_mutex_lock(&scorer->lock);
    struct workspace *work = scorer->spare;
    if (work)
        scorer->spare = work->next;
    scorer->users++;
    pthread_mutex_unlock(&scorer->lock);
    if (!work && (work = calloc(1, sizeof *work))) {
        work->scorer = scorer;
        work->encoder.parser.options.features_only = true;
        export_guide_reader(&scorer->export, &work->encoder.parser.options);
    }
    if (!work) {
        leave(scorer, NULL);
        return NULL;
    }
    work->explains = flags & SAEW_EXPLAIN;
    work->shown = (saew_scores){0};
    return work;
}

static int score_row(struct workspace *work, const struct linear *model, size_t row,
                     const uint32_t *slot, const double *value, size_t size, double offset,
                     saew_error *error)
{
    const loaded_export *export = &work->scorer->export;
    const size_t outputs = model->outputs, first = row * outputs, end = first + outputs;
    if (!block_reserve(&work->prediction, row + 1, sizeof(double)) ||
        !block_reserve(&work->margin, end, sizeof(double)) ||
        (model->classes && !block_reserve(&work->probability, end, sizeof(double))) ||
        (work->explains && (!block_reserve(&work->base, end, sizeof(double)) ||
                            !block_reserve(&work->term_start, row + 2, sizeof(uint64_t)))))
        return error_no_memory(error);
    double *margin = (double *)work->margin.bytes + first;
    double *prediction = (double *)work->prediction.bytes + row;
    work->terms.length = row ? work->terms.length : 0;
    linear_margins(model, slot, value, size, offset, &work->scratch, margin,
                   work->explains ? &work->terms : NULL);
    if (model->classes) {
        *prediction = (double)softmax_likeliest(margin, outputs);
        softmax(memcpy((double *)work->probability.bytes + first, margin, outputs * sizeof *margin),
                outputs);
    } else {
        *prediction = link_prediction(export->link, export->loss, *margin);
    }
    if (!work->explains)
        return SAEW_OK;
    for (size_t output = 0; output < outputs; output++)
        ((double *)work->base.bytes)[first + output] = model->intercept[output] + offset;
    ((uint64_t *)work->term_start.bytes)[row + 1] = work->terms.length / sizeof(saew_term);
    return work->terms.failed ? error_no_memory(error) : SAEW_OK;
}

/* A workspace that has run out of memory has no notes, and is not used again. */
static int finish(struct workspace *work, size_t rows, const char *notes, int code,
                  const saew_scores **scores, saew_error *error)
{
    static const uint64_t no_terms = 0;
    const struct linear *model = work->scorer->export.models;
    code = code || notes ? code : error_no_memory(error);
    work->shown = (saew_scores){.rows = rows,
                                .outputs = work->scorer->export.classes ? model->outputs : 1,
                                .prediction = work->prediction.bytes,
                                .margin = work->margin.bytes,
                                .probability = work->probability.bytes,
                                .classes = model->classes,
                                .notes = code == SAEW_NO_MEMORY ? NULL : notes};
    if (work->explains) {
        work->shown.base = work->base.bytes;
        work->shown.term_start = rows ? work->term_start.bytes : &no_terms;
        work->shown.terms = (const void *)work->terms.bytes;
    }
    if (code)
        saew_scores_free(&work->shown);
    else
        *scores = &work->shown;
    return code;
}

/* An export that says nothing of its coordinates cannot tell the name "3" from index 3. */
static int check_names(const loaded_export *export, const saew_vector *names, saew_error *error)
{
    uint64_t index = 0;
    if (!export->by_index || !export->weights.size || !names->size)
        return SAEW_OK;
    for (size_t at = 0; at < names->size; at++)
        if (index_parse(names->name[at], &index))
            return SAEW_OK;
    return error_set(error, SAEW_INVALID,
                     "the estimate's features are indices, but the rows' are names");
}

static int refuse_indices(const loaded_export *export, saew_error *error)
{
    if (export->by_index || !export->weights.size)
        return SAEW_OK;
    return error_set(error, SAEW_INVALID, "the estimate's features are names, not indices");
}

static int take_record(void *context, struct parser *parser, size_t row, saew_error *error)
{
    struct workspace *work = context;
    const loaded_export *export = &work->scorer->export;
    const saew_vector entries = rows_open_entries(&parser->rows);
    const struct linear *model = NULL;
    int code = work->encoder.by_position ? refuse_indices(export, error)
                                         : check_names(export, &entries, error);
    if (!code)
        code = export_choose(export, buffer_text(&parser->rows.tasks.bytes), &model, error);
    if (code)
        return code;
    const uint32_t *slot = linear_find(model, &entries, &work->scratch);
    return slot ? score_row(work, model, row, slot, entries.value, entries.size, parser->row.offset,
                            error)
                : error_no_memory(error);
}

int saew_score(saew_scorer *scorer, const saew_table *table, int flags, const saew_scores **scores,
               saew_error *error)
{
    *scores = NULL;
    struct workspace *work = take_workspace(scorer, flags);
    if (!work)
        return error_no_memory(error);
    const int code = encoder_read(&work->encoder, table, take_record, work, error);
    return finish(work, work->encoder.rows, encoder_notes(&work->encoder), code, scores, error);
}

/* Dense columns and listed names are looked up once, and other entries row by row. */
static int score_matrix(struct workspace *work, const saew_rows *rows, saew_error *error)
{
    const struct linear *model = work->scorer->export.models;
    const saew_matrix *x = &rows->x;
    const saew_vector columns = rows->names.name ? rows->names : (saew_vector){.size = x->columns};
    const bool is_listed = !x->indptr || rows->names.name;
    const uint32_t *of_column = linear_find(model, &columns, &work->scratch);
    int code = of_column ? SAEW_OK : error_no_memory(error);
    for (size_t row = 0; row < x->rows && !code; row++) {
        const size_t first = matrix_row_start(x, row), size = matrix_row_start(x, row + 1) - first;
        const saew_vector entries = {size, x->entries.value + first,
                                     x->entries.index ? x->entries.index + first : NULL,
                                     x->entries.name ? x->entries.name + first : NULL};
        const uint32_t *slot = is_listed ? of_column : linear_find(model, &entries, &work->scratch);
        if (!slot || !block_reserve(&work->slot, size, sizeof *slot))
            return error_no_memory(error);
        if (is_listed && x->indptr) {
            uint32_t *own = work->slot.bytes;
            for (size_t at = 0; at < size; at++)
                own[at] = entries.index[at] < columns.size ? slot[entries.index[at]] : MAP_ABSENT;
            slot = own;
        }
        code = score_row(work, model, row, slot, entries.value, size,
                         rows->offset ? rows->offset[row] : 0, error);
    }
    return code;
}

int saew_score_rows(saew_scorer *scorer, const saew_rows *rows, int flags,
                    const saew_scores **scores, saew_error *error)
{
    *scores = NULL;
    const loaded_export *export = &scorer->export;
    const saew_matrix *x = &rows->x;
    const saew_vector *names = rows->names.name ? &rows->names : &x->entries;
    if (export->task)
        return error_set(error, SAEW_INVALID, "a model for each task takes only records");
    if (rows->names.name && (x->indptr ? !x->entries.index : x->columns != names->size))
        return error_set(error, SAEW_INVALID, "the names do not match the matrix");
    if (export->classes && rows->offset)
        return error_set(error, SAEW_INVALID, "offset is not for the multinomial loss");
    int code = names->name       ? check_names(export, names, error)
               : x->entries.size ? refuse_indices(export, error)
                                 : SAEW_OK;
    if (code)
        return code;
    struct workspace *work = take_workspace(scorer, flags);
    if (!work)
        return error_no_memory(error);
    code = score_matrix(work, rows, error);
    return finish(work, x->rows, "", code, scores, error);
}
