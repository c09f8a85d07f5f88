/* How long ago a standby had all that its primary then had. One piece at a time is timed, so a
 * standby that stays behind is given up to twice its true lag, and never less. */
#ifndef SAEWD_REPLICATION_LAG_H
#define SAEWD_REPLICATION_LAG_H

#include "daemon/base/units.h"

struct lag {
    uint64_t piece, latest_at; /* that is being timed, and when it was the primary's latest */
    uint64_t whole_at;
};

static inline struct lag lag_start(uint64_t latest, uint64_t now)
{
    return (struct lag){latest, now, now};
}

static inline void lag_note(struct lag *lag, uint64_t held, uint64_t latest, uint64_t now)
{
    if (held >= latest)
        *lag = lag_start(latest, now);
    else if (held >= lag->piece)
        *lag = (struct lag){latest, now, lag->latest_at};
}

static inline double lag_seconds(const struct lag *lag, uint64_t now)
{
    return (double)(now - lag->whole_at) / (double)SECOND;
}

#endif
