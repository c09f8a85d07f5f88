/* The daemon's secret key, its HTTP password and the list of clients, as read from their files. */
#ifndef SAEWD_NET_KEYS_H
#define SAEWD_NET_KEYS_H

#include "common/wire/wire.h"
#include "daemon/service/sender.h"

#define KEY_BYTES 32

struct client {
    char key[WIRE_KEY_LENGTH + 1]; /* first, so that a key can stand for its client in a search */
    enum role role;
    char *scope; /* NULL for all models */
    char *label; /* the key itself if the list gives none */
    uint64_t id; /* the start of the key, and never 0 */
    size_t line;
};

struct client_list {
    struct client *clients; /* sorted by key */
    size_t count;
    bool has_scopes;
};

int secret_key_read(const char *path, char key[WIRE_KEY_LENGTH + 1], saew_error *error);
int public_key_read(const char *path, char key[WIRE_KEY_LENGTH + 1], saew_error *error);

/* Padded with zeros, so that comparing two takes the same time whatever they are. */
struct password {
    char text[256];
};

/* Reads the first line of a private file. */
int password_read(const char *path, struct password *password, saew_error *error);
bool password_matches(const struct password *password, const char *given);

/* On failure the list is empty. */
int client_list_read(struct client_list *list, const char *path, saew_error *error);
void client_list_free(struct client_list *list);

/* NULL if the key is not listed. */
const struct client *client_list_find(const struct client_list *list, const char *key);

#endif
