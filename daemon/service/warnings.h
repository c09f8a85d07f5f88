/* Logs each of a model's warnings once, when it appears. */
#ifndef SAEWD_SERVICE_WARNINGS_H
#define SAEWD_SERVICE_WARNINGS_H

#include "model/host.h"

/* Those that were logged and have not ended. All zeros has none. */
struct warnings {
    size_t count;
    struct logged_warning {
        const char *text;
        uint64_t seen_at;
    } logged[MODEL_MOST_WARNINGS];
};

/* `now` is the loop's time, in milliseconds. */
void warnings_log(struct warnings *warnings, const char *name, const saew_model *model,
                  uint64_t now);

#endif
