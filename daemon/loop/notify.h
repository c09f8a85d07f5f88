/* Telling systemd how the daemon is. Built without libsystemd, these do nothing. */
#ifndef SAEWD_LOOP_NOTIFY_H
#define SAEWD_LOOP_NOTIFY_H

#include <stdint.h>

/* `state` is as for sd_notify(3). */
void notify_send(const char *state);

/* The milliseconds between signs of life, or 0 if nobody watches. */
uint64_t notify_watchdog_interval(void);

#endif
