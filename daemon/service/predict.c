/* The op `predict`. Its model goes on learning between slices, and may even be dropped. If it is
 * replaced or gains a class, the rows are begun again. */
#include <stdlib.h>

#include "base/error.h"
#include "daemon/service/ops.h"
#include "daemon/service/rows.h"

struct predicting {
    saew_matrix x;
    const double *offset;
    uint64_t first_version; /* which tells one model of this name from another */
    size_t classes, done;
    double *values; /* a prediction for each row, then its probabilities */
    int code;
};

static int begin_rows(struct request *request, struct predicting *work)
{
    work->first_version = entry_first_version(request->entry);
    work->classes = model_class_count(request->entry->model);
    work->done = 0;
    if (request_check_class_values(request, work->x.rows, "rows"))
        return SAEW_LIMIT;
    free(work->values);
    work->values = reallocarray(NULL, work->x.rows + 1, (1 + work->classes) * sizeof(double));
    return work->values ? SAEW_OK : error_no_memory(request->error);
}

static int predict_some(struct request *request, struct predicting *work)
{
    const struct entry *entry = request->entry =
        registry_find(&request->service->models, request->model);
    if (!entry)
        return error_set(request->error, SAEW_NO_MODEL, "model: '%s' was dropped meanwhile",
                         wire_quote(request->model).text);
    const bool goes_on = work->values && work->first_version == entry_first_version(entry) &&
                         work->classes == model_class_count(entry->model);
    const int code = goes_on ? SAEW_OK : begin_rows(request, work);
    return code ? code
                : model_predict_slice(entry->model, &work->x, work->offset, &work->done,
                                      work->values, work->values + work->x.rows, request->error);
}

static bool predict_slice(struct request *request)
{
    struct predicting *work = request->work;
    work->code = predict_some(request, work);
    return work->code || work->done == work->x.rows;
}

static int conclude_predict(struct request *request)
{
    const struct predicting *work = request->work;
    if (work->code)
        return work->code;
    rows_put_predictions(request, work->values, work->x.rows);
    if (work->classes)
        wire_put_reals(request->reply, "probabilities", work->values + work->x.rows,
                       work->x.rows * work->classes, request->form);
    return SAEW_OK;
}

static void release_predict(struct request *request)
{
    const struct predicting *work = request->work;
    free(work->values);
}

int handle_predict(struct request *request)
{
    struct predicting *work = wire_allocate(&request->service->reader, 1, sizeof *work);
    if (!work)
        return error_no_memory(request->error);
    *work = (struct predicting){0};
    request->work = work;
    request->slice = predict_slice;
    request->conclude = conclude_predict;
    request->release = release_predict;
    const int code = rows_read_matrix(request, &work->x);
    return code ? code
                : rows_read_optional_column(request, FIELD_OFFSET, "offset", work->x.rows,
                                            &work->offset);
}
