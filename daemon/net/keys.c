#include "daemon/net/keys.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <zmq.h>

#include "base/error.h"
#include "daemon/base/names.h"
#include "daemon/base/units.h"
#include "daemon/service/scope.h"

#define LARGEST_CERTIFICATE (16 * KIB)
/* Nothing slows a visitor who guesses, so a password must be long. */
#define SHORTEST_PASSWORD 16
#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_key(const char *text)
{
    uint8_t bytes[KEY_BYTES];
    char again[WIRE_KEY_LENGTH + 1];
    return strlen(text) == WIRE_KEY_LENGTH && zmq_z85_decode(bytes, text) &&
           strcmp(zmq_z85_encode(again, bytes, sizeof bytes), text) == 0;
}

/* Opens a file whose mode has none of the bits in `forbidden`. */
static FILE *open_guarded(const char *path, mode_t forbidden, const char *advice, saew_error *error)
{
    FILE *file = fopen(path, "re");
    struct stat found;
    if (!file || fstat(fileno(file), &found) != 0)
        error_set(error, SAEW_INVALID, "%s: %s", path, strerror(errno));
    else if (!S_ISREG(found.st_mode))
        error_set(error, SAEW_INVALID, "%s: is not a regular file", path);
    else if (found.st_mode & forbidden)
        error_set(error, SAEW_INVALID, "%s: %s", path, advice);
    else
        return file;
    if (file)
        fclose(file);
    return NULL;
}

static int key_read(const char *path, const char *field, mode_t forbidden, const char *advice,
                    char key[WIRE_KEY_LENGTH + 1], saew_error *error)
{
    FILE *file = open_guarded(path, forbidden, advice, error);
    if (!file)
        return SAEW_INVALID;
    char text[LARGEST_CERTIFICATE];
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const bool found = wire_find_key(text, field, key) && is_key(key);
    explicit_bzero(text, sizeof text);
    return found ? SAEW_OK
                 : error_set(error, SAEW_INVALID,
                             "%s: has no valid %s line; `saew keygen` makes one", path, field);
}

int secret_key_read(const char *path, char key[WIRE_KEY_LENGTH + 1], saew_error *error)
{
    return key_read(path, "secret-key", S_IRWXO | S_IWGRP,
                    "a secret key must be private: chmod it to 600 or 640", key, error);
}

int public_key_read(const char *path, char key[WIRE_KEY_LENGTH + 1], saew_error *error)
{
    return key_read(path, "public-key", S_IWOTH, "anyone can change this key: chmod o-w it", key,
                    error);
}

int password_read(const char *path, struct password *password, saew_error *error)
{
    FILE *file = open_guarded(path, S_IRWXO | S_IWGRP,
                              "a password must be private: chmod it to 600 or 640", error);
    if (!file)
        return SAEW_INVALID;
    *password = (struct password){0};
    const bool has_line = fgets(password->text, sizeof password->text, file);
    fclose(file);
    const size_t length = has_line ? strcspn(password->text, "\r\n") : 0;
    memset(password->text + length, 0, sizeof password->text - length);
    if (length >= SHORTEST_PASSWORD && length < sizeof password->text - 1)
        return SAEW_OK;
    return error_set(error, SAEW_INVALID,
                     "%s: its first line must be a password of %d to %zu bytes", path,
                     SHORTEST_PASSWORD, sizeof password->text - 2);
}

bool password_matches(const struct password *password, const char *given)
{
    struct password padded = {0};
    snprintf(padded.text, sizeof padded.text, "%s", given);
    volatile char difference = 0;
    for (size_t i = 0; i < sizeof padded.text; i++)
        difference = (char)(difference | (padded.text[i] ^ password->text[i]));
    return password->text[0] && !difference;
}

static enum role role_of(const char *word)
{
    static const char *const names[] = {[ROLE_READ_ONLY] = "read-only",
                                        [ROLE_STANDBY] = "standby",
                                        [ROLE_WRITER] = "writer",
                                        [ROLE_ADMIN] = "admin"};
    for (enum role role = ROLE_READ_ONLY; role <= ROLE_ADMIN; role++)
        if (strcasecmp(word, names[role]) == 0)
            return role;
    return ROLE_NONE;
}

static uint64_t id_of(const char *key)
{
    uint64_t words[KEY_BYTES / sizeof(uint64_t)];
    zmq_z85_decode((uint8_t *)words, key);
    return le64toh(words[0]) | 1;
}

/* `label` is the rest of the line. */
static int add_client(struct client_list *list, struct client client, const char *scope,
                      const char *label, saew_error *error)
{
    struct client *clients = reallocarray(list->clients, list->count + 1, sizeof *clients);
    if (!clients)
        return error_no_memory(error);
    label += strspn(label, BLANKS);
    client.label = *label ? strndup(label, strcspn(label, "\r\n")) : strdup(client.key);
    client.scope = scope ? strdup(scope) : NULL;
    client.id = id_of(client.key);
    list->clients = clients;
    list->has_scopes |= scope != NULL;
    clients[list->count++] = client;
    return client.label && (client.scope || !scope) ? SAEW_OK : error_no_memory(error);
}

/* Z85 has no quotes, so a key may be pasted from a certificate with its own. */
static int add_line(struct client_list *list, char *line, size_t number, saew_error *error)
{
    char *rest = NULL;
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    char *word = strtok_r(line, BLANKS, &rest);
    if (!word || *word == '#')
        return SAEW_OK;
    char *scope = word;
    strsep(&scope, ":");
    if (scope && !scope_is_valid(scope))
        return error_set(error, SAEW_INVALID,
                         "expected models as NAME or PREFIX*, with commas and no spaces, not '%s'",
                         wire_quote(name_of(scope)).text);
    struct client client = {.role = role_of(word), .line = number};
    if (client.role == ROLE_NONE)
        return error_set(error, SAEW_INVALID,
                         "expected read-only, writer or admin (or standby), not '%s'",
                         wire_quote(name_of(word)).text);
    const char *key = strtok_r(NULL, BLANKS "\"'", &rest);
    if (!key || !is_key(key))
        return error_set(error, SAEW_INVALID, "expected a public key of %d Z85 characters",
                         WIRE_KEY_LENGTH);
    memcpy(client.key, key, sizeof client.key);
    return add_client(list, client, scope, rest, error);
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(left, right);
}

static int sort_clients(struct client_list *list, const char *path, saew_error *error)
{
    if (list->count > 1)
        qsort(list->clients, list->count, sizeof *list->clients, compare_keys);
    for (size_t i = 1; i < list->count; i++)
        if (compare_keys(&list->clients[i - 1], &list->clients[i]) == 0)
            return error_set(error, SAEW_INVALID, "%s: lines %zu and %zu have the same key", path,
                             list->clients[i - 1].line, list->clients[i].line);
    return SAEW_OK;
}

int client_list_read(struct client_list *list, const char *path, saew_error *error)
{
    *list = (struct client_list){0};
    FILE *file = open_guarded(path, S_IWOTH, "anyone can change this list: chmod o-w it", error);
    if (!file)
        return SAEW_INVALID;
    char *line = NULL;
    size_t capacity = 0;
    size_t number = 0;
    int code = SAEW_OK;
    while (!code && getline(&line, &capacity, file) >= 0)
        code = add_line(list, line, ++number, error);
    if (code)
        error_wrap(error, code, "%s:%zu", path, number);
    else if (!feof(file))
        code = error_set(error, SAEW_INVALID, "%s: %s", path, strerror(errno));
    else
        code = sort_clients(list, path, error);
    free(line);
    fclose(file);
    if (code)
        client_list_free(list);
    return code;
}

void client_list_free(struct client_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->clients[i].scope);
        free(list->clients[i].label);
    }
    free(list->clients);
    *list = (struct client_list){0};
}

const struct client *client_list_find(const struct client_list *list, const char *key)
{
    if (!key || list->count == 0)
        return NULL;
    return bsearch(key, list->clients, list->count, sizeof *list->clients, compare_keys);
}
