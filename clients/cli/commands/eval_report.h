/* What `saew eval` found, as JSON and on a screen. */
#ifndef CLI_EVAL_REPORT_H
#define CLI_EVAL_REPORT_H

#include "clients/records/evaluate/comparison.h"
#include "clients/records/evaluate/constant.h"
#include "eval_rows.h"

typedef struct evaluation {
    scored_model model[2];
    size_t models;
    double rows; /* with their counts */
    struct constant constant;
    struct comparison comparison;
} evaluation;

int evaluation_report(evaluation *all, bool as_json, saew_error *error);

#endif
