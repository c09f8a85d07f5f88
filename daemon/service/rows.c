#include "daemon/service/rows.h"

#include "base/error.h"

int rows_read_matrix(struct request *request, saew_matrix *x)
{
    const field_set allowed = WITH(INDEX) | WITH(NAME) | WITH(VALUE) | WITH(INDPTR) | WITH(COLUMNS);
    struct fields fields;
    if (request_read_map(request, FIELD_X, allowed, &fields))
        return SAEW_INVALID;
    const int code =
        wire_read_matrix(&request->service->reader, request->fields.at[FIELD_X], x, request->error);
    return code ? error_wrap(request->error, code, "x") : SAEW_OK;
}

int rows_read_column(struct request *request, enum field field, const char *name, size_t rows,
                     const double **values)
{
    size_t size = 0;
    const int code = wire_read_reals(&request->service->reader, request->fields.at[field], name,
                                     values, &size, request->error);
    if (code || size == rows)
        return code;
    return error_set(request->error, SAEW_INVALID, "%s: has %zu items, but x has %zu rows", name,
                     size, rows);
}

int rows_read_optional_column(struct request *request, enum field field, const char *name,
                              size_t rows, const double **values)
{
    return request->fields.at[field] ? rows_read_column(request, field, name, rows, values)
                                     : SAEW_OK;
}

void rows_put_predictions(struct request *request, const double *prediction, size_t rows)
{
    wire_put_reals(request->reply, "prediction", prediction, rows, request->form);
    const saew_model *model = request->entry->model;
    if (!model_has_classes(model))
        return;
    wire_open_array(request->reply, "classes");
    for (size_t place = 0; place < model_class_count(model); place++)
        wire_put_text(request->reply, NULL, model_class_name(model, place));
    wire_close(request->reply);
}
