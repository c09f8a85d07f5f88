#include "daemon/service/warnings.h"

#include "daemon/base/log.h"

/* A warning has ended when it has been absent this long, so one that flickers is logged once. */
#define ENDED_MS 60000

void warnings_log(struct warnings *warnings, const char *name, const saew_model *model,
                  uint64_t now)
{
    struct model_status status;
    model_status(model, &status);
    for (size_t i = 0; i < status.warning_count; i++) {
        size_t place = 0;
        while (place < warnings->count && warnings->logged[place].text != status.warning[i])
            place++;
        if (place == MODEL_MOST_WARNINGS)
            continue;
        if (place == warnings->count) {
            log_print(LOG_WARNING, "%s: %s", name, status.warning[i]);
            warnings->count++;
        }
        warnings->logged[place] = (struct logged_warning){status.warning[i], now};
    }
    for (size_t place = warnings->count; place-- > 0;)
        if (now - warnings->logged[place].seen_at > ENDED_MS)
            warnings->logged[place] = warnings->logged[--warnings->count];
}
