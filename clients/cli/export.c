#include "export.h"

#include <errno.h>

#include "output.h"

int export_load(loaded_export *loaded, const char *path, saew_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, SAEW_INVALID, "cannot open %s: %s", path, strerror(errno));
    json_error_t problem;
    json_t *json = json_loadf(file, JSON_REJECT_DUPLICATES, &problem);
    fclose(file);
    return export_take(loaded, json, &problem, path, error);
}

void export_warn_if_empty(size_t weights)
{
    if (!weights)
        note("warning: no feature has a weight, so every row gets the same prediction; check "
             "--target and how the columns were read, or give more rows");
}

struct export_summary export_summary(const json_t *exported)
{
    const json_t *intercept = json_object_get(exported, "intercept");
    const size_t classes = json_object_size(intercept);
    struct export_summary summary;
    if (json_is_object(intercept))
        (void)snprintf(summary.text, sizeof summary.text, "%zu class%s", classes,
                       classes == 1 ? "" : "es");
    else
        (void)snprintf(summary.text, sizeof summary.text, "intercept %.6g",
                       json_number_value(intercept));
    return summary;
}
