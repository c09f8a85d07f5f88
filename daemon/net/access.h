/* Who may connect and do what: CURVE on the sockets, and a ZAP handler that admits listed keys. */
#ifndef SAEWD_NET_ACCESS_H
#define SAEWD_NET_ACCESS_H

#include "daemon/config/settings.h"
#include "daemon/net/keys.h"
#include "daemon/net/watch.h"

struct access {
    const struct config *config;
    char secret_key[WIRE_KEY_LENGTH + 1];
    struct client_list list;
    struct watch handler;
    uint64_t logged_at;
};

/* Reads the key files, if any are set. */
int access_load(struct access *access, const struct config *config, saew_error *error);
int access_start(struct access *access, uv_loop_t *loop, void *zmq, saew_error *error);
void access_stop(struct access *access);
void access_destroy(struct access *access);

/* Sets what every public socket needs, encryption included. Call it before binding. */
int access_guard(const struct access *access, void *socket, int64_t largest_frame,
                 saew_error *error);

/* Who sent a frame that came with this key, or with NULL. The role is the key's present one,
 * whatever it was when it connected. */
struct sender access_sender(const struct access *access, const char *key);

/* Reads the client list again, or keeps the old one. Returns whether subscribers may now hear
 * what they should not, or the other way round. */
bool access_reload(struct access *access);

#endif
