#include "daemon/loop/notify.h"

#ifdef HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#else
#define sd_notify(unset, state) ((void)(state))
#define sd_watchdog_enabled(unset, microseconds) 0
#endif

/* One late sign of life must not end the daemon. */
#define SIGNS_A_TIMEOUT 3

void notify_send(const char *state)
{
    sd_notify(0, state);
}

uint64_t notify_watchdog_interval(void)
{
    uint64_t microseconds = 0;
    if (sd_watchdog_enabled(0, &microseconds) <= 0)
        return 0;
    return microseconds / 1000 / SIGNS_A_TIMEOUT + 1;
}
