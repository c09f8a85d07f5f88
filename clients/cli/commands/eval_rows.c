#include "eval_rows.h"

#include <inttypes.h>

static int predict_row(scored_model *model, size_t place, saew_error *error)
{
    const struct reader_batch *batch = &model->batch;
    struct scored_row *row = &model->row;
    *row = (struct scored_row){.label = loss_outcome(model->score.loss, batch->examples.y[place]),
                               .weight = batch->examples.weight ? batch->examples.weight[place] : 1,
                               .count = batch->extras.count ? batch->extras.count[place] : 1,
                               .offset = batch->extras.offset ? batch->extras.offset[place] : 0};
    row->weight /= row->label > 0 ? 1 : model->negative_rate;
    model->files_left = model->source.count_left;
    model->line = batch->line[place];
    if (row_judge(row, model->score.loss, model->margins.margin,
                  json_object_size(model->export.classes)))
        return SAEW_OK;
    return error_set(error, SAEW_INVALID, "line %" PRIu64 ": the prediction is too large to score",
                     model->line);
}

int scored_model_advance(scored_model *model, saew_error *error)
{
    model->line = 0;
    for (;; model->unknown_tasks++) {
        if (model->next == model->batch.examples.x.rows) {
            model->next = 0;
            int code = source_next(&model->source, &model->batch, error);
            if (code || !model->batch.examples.x.rows ||
                (code = margins_match(&model->export, &model->source, error)))
                return code;
        }
        const size_t place = model->next++;
        const int code =
            margins_of_row(&model->margins, &model->export, &model->batch, place, error);
        if (!code)
            return predict_row(model, place, error);
        if (code != SAEW_INVALID || !model->source.options.skip_bad_rows)
            return code;
    }
}

int scored_model_order(const scored_model *first, const scored_model *second)
{
    if (!first->line || !second->line)
        return !first->line - !second->line;
    if (first->files_left != second->files_left)
        return first->files_left > second->files_left ? -1 : 1;
    return (first->line > second->line) - (first->line < second->line);
}

void scored_model_free(scored_model *model)
{
    source_close(&model->source);
    score_free(&model->score);
    margins_free(&model->margins);
    export_free(&model->export);
}
