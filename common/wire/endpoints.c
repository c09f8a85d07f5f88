/* Lists of endpoints, and where a daemon with no settings has its sockets. Python's _channel.py
 * does the same. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/wire/wire.h"

#define SYSTEM_FOLDER "/run/saewd"

/* The XDG specification says to ignore a path that is not absolute. */
static bool folder_under(const char *variable, const char *below, struct wire_path *folder)
{
    const char *base = getenv(variable);
    return base && *base == '/' &&
           snprintf(folder->text, sizeof folder->text, "%s%s/saewd", base, below) <
               (int)sizeof folder->text;
}

/* Containers and cron jobs have no runtime directory, and in /tmp others could take the name. */
static bool spare_folder(struct wire_path *folder)
{
    return folder_under("XDG_CACHE_HOME", "", folder) || folder_under("HOME", "/.cache", folder);
}

bool wire_user_folder(struct wire_path *folder)
{
    return folder_under("XDG_RUNTIME_DIR", "", folder) || spare_folder(folder);
}

int wire_probe(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return ENAMETOOLONG;
    memcpy(address.sun_path, path, strlen(path));
    const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return errno;
    const int failure = connect(probe, (struct sockaddr *)&address, sizeof address) ? errno : 0;
    close(probe);
    return failure == EAGAIN ? 0 : failure;
}

static struct wire_path endpoint_in(const struct wire_path *folder, const char *socket)
{
    struct wire_path endpoint;
    snprintf(endpoint.text, sizeof endpoint.text, WIRE_IPC "%.*s/%s", PATH_MAX / 2, folder->text,
             socket);
    return endpoint;
}

struct wire_path wire_default_endpoint(const char *socket)
{
    struct wire_path folders[3];
    size_t count = wire_user_folder(&folders[0]);
    count += spare_folder(&folders[count]);
    folders[count++] = (struct wire_path){SYSTEM_FOLDER};
    for (size_t i = 0; i < count; i++)
        if (!wire_probe(endpoint_in(&folders[i], WIRE_REQUESTS).text + strlen(WIRE_IPC)))
            return endpoint_in(&folders[i], socket);
    /* None is up, so the client waits for the likeliest to come. */
    const bool has_only_service =
        access(folders[0].text, F_OK) != 0 && access(SYSTEM_FOLDER, F_OK) == 0;
    return endpoint_in(&folders[has_only_service ? count - 1 : 0], socket);
}

/* The comma that ends the list's first endpoint, or NULL. A path may hold commas of its own. */
static const char *first_comma(const char *list)
{
    for (const char *comma = strchr(list, ','); comma; comma = strchr(comma + 1, ',')) {
        const char *next = comma + 1 + strspn(comma + 1, " ");
        if (strncmp(list, WIRE_IPC, strlen(WIRE_IPC)) != 0 ||
            strncmp(next + strspn(next, "abcdefghijklmnopqrstuvwxyz"), "://", strlen("://")) == 0)
            return comma;
    }
    return NULL;
}

static const char *after_first(const char *list)
{
    const char *comma = first_comma(list);
    return comma ? comma + 1 + strspn(comma + 1, " ") : NULL;
}

size_t wire_endpoint_count(const char *list)
{
    size_t count = 0;
    for (; list; list = after_first(list))
        count++;
    return count;
}

struct wire_path wire_endpoint_at(const char *list, size_t place)
{
    struct wire_path endpoint = {""};
    for (; list && place > 0; place--)
        list = after_first(list);
    if (!list)
        return endpoint;
    const char *comma = first_comma(list);
    size_t length = comma ? (size_t)(comma - list) : strlen(list);
    while (length && list[length - 1] == ' ')
        length--;
    snprintf(endpoint.text, sizeof endpoint.text, "%.*s", (int)length, list);
    return endpoint;
}
