/* One line an event on standard error. Under journald a line starts with its priority. */
#ifndef SAEWD_BASE_LOG_H
#define SAEWD_BASE_LOG_H

#include <stdbool.h>
#include <stdint.h>
#include <syslog.h>

/* `level` is the least urgent syslog priority to print. */
void log_setup(int level);
void log_print(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For events that clients can cause at will: true at most once a second for each `last`. */
bool log_due(uint64_t *last);

#endif
