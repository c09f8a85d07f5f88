/* Where a daemon with no settings has its sockets. Python's _channel.py looks in the same places.
 */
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
