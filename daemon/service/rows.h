/* The fields that `examples` and `predict` share. */
#ifndef SAEWD_SERVICE_ROWS_H
#define SAEWD_SERVICE_ROWS_H

#include "daemon/service/request.h"

int rows_read_matrix(struct request *request, saew_matrix *x);

/* These read a list that has one value for each row. */
int rows_read_column(struct request *request, enum field field, const char *name, size_t rows,
                     const double **values);
int rows_read_optional_column(struct request *request, enum field field, const char *name,
                              size_t rows, const double **values);

/* A multinomial model's predictions are places among its classes. */
void rows_put_predictions(struct request *request, const double *prediction, size_t rows);

#endif
