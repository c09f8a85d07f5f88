/* What `saew tune` prints. */
#ifndef CLI_TUNE_REPORT_H
#define CLI_TUNE_REPORT_H

#include "tune_rows.h"

/* `group_names`, if not NULL, holds each feature's given group by slot, or null. */
int tune_report(const saew_tuning *tuning, const struct tune_input *input, const arguments *given,
                const json_t *group_names, saew_error *error);

#endif
