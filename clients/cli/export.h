/* Exports as the command loads them and speaks of them. */
#ifndef CLI_EXPORT_H
#define CLI_EXPORT_H

#include "clients/read/reader.h"
#include "clients/records/score/export.h"

int export_load(loaded_export *loaded, const char *path, saew_error *error);

/* Says what to do about an estimate that has no weights. */
void export_warn_if_empty(size_t weights);

/* What stands beside the number of features: "intercept 1.5", or "3 classes". */
struct export_summary {
    char text[32];
};
struct export_summary export_summary(const json_t *exported);

#endif
