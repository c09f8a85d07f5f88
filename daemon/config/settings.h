/* The daemon's settings: defaults, then an INI file, then flags. See docs/configuration.md. */
#ifndef SAEWD_CONFIG_SETTINGS_H
#define SAEWD_CONFIG_SETTINGS_H

#include <stdbool.h>
#include <stdio.h>

#include "saew.h"

#define MOST_SETTINGS 64
#define MOST_STANDBYS 16

/* Each member has an entry in the table in settings.c. A string is NULL if it is not set. */
struct config {
    char *listen, *publish, *http, *http_hosts, *http_password;
    uint64_t publish_interval, heartbeat; /* milliseconds */
    int log_level;

    char *state_dir;
    bool in_memory, fsync, discard_old_gradients;
    uint64_t snapshot_bytes;
    uint64_t snapshot_interval; /* seconds */

    char *follow, *follow_key, *primary_key;
    uint64_t min_standbys;
    uint64_t standby_timeout; /* milliseconds */

    char *key, *clients;
    bool allow_unauthenticated;

    uint64_t max_message, max_items, max_name, max_models, max_coordinates, max_producers;
    uint64_t max_memory, max_unread, max_work;
    uint64_t receive_queue, publish_queue; /* messages */
    uint64_t producer_idle;                /* seconds */

    uint64_t refit_cpu; /* percent of one core */
    uint64_t refit_memory;

    /* These are no settings: places_choose() notes what it chose. */
    bool state_is_default;
    const char *default_socket; /* a path inside `listen` or `publish`, or NULL */
};

/* The limits that also follow from max-memory, so that what is outside the models stays within half
 * of it. The first is the bytes of messages that one stage may hold: the requests at work, those
 * that wait, a client's replies, or stale estimates. */
size_t config_queue_limit(const struct config *config);
size_t config_message_limit(const struct config *config);
size_t config_item_limit(const struct config *config);
size_t config_unread_limit(const struct config *config);
size_t config_transfer_limit(const struct config *config); /* saved models on their way */
size_t config_refit_limit(const struct config *config);

/* Call config_free() whether or not these succeed. */
int config_defaults(struct config *config, saew_error *error);
int config_read(struct config *config, const char *path, saew_error *error);
int config_set(struct config *config, const char *name, const char *value, saew_error *error);
void config_free(struct config *config);

/* The name of setting `number`, or NULL past the last. A switch needs no value as a flag. */
const char *config_name(size_t number, bool *is_switch);
void config_print_help(FILE *out);

#endif
