#include "daemon/net/endpoint.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "common/wire/wire.h"
#include "daemon/net/watch.h"

#define SCHEME_LENGTH (sizeof "tcp://" - 1)
#define LOOPBACK_NETWORK 127
/* The daemon's user and group may connect. */
#define SOCKET_MODE 0660

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_loopback(const char *host)
{
    uint8_t address[4];
    if (inet_pton(AF_INET, host, address) == 1)
        return address[0] == LOOPBACK_NETWORK;
    return strcmp(host, "[::1]") == 0 || strcmp(host, "lo") == 0 || strcmp(host, "localhost") == 0;
}

static bool is_port(const char *text)
{
    char *end = NULL;
    const unsigned long port = strtoul(text, &end, 10);
    return strcmp(text, "*") == 0 || (*text >= '0' && *text <= '9' && !*end && port <= UINT16_MAX);
}

static int check_tcp(const char *address, bool may_be_public, saew_error *error)
{
    char host[ENDPOINT_BYTES];
    snprintf(host, sizeof host, "%s", address);
    char *colon = strrchr(host, ':');
    if (!colon || colon == host || !is_port(colon + 1))
        return error_set(error, SAEW_INVALID, "expected tcp://ADDRESS:PORT");
    *colon = '\0';
    if (may_be_public || is_loopback(host))
        return SAEW_OK;
    return error_set(error, SAEW_DENIED,
                     "this is beyond loopback, so anyone could get in: "
                     "set --key and --clients, or --allow-unauthenticated");
}

static int check_ipc(const char *path, saew_error *error)
{
    const size_t room = sizeof(struct sockaddr_un) - offsetof(struct sockaddr_un, sun_path);
    if (!*path || *path == '*' || *path == '@' || strlen(path) >= room)
        return error_set(error, SAEW_INVALID, "expected ipc://PATH, with a path of under %zu bytes",
                         room);
    return SAEW_OK;
}

int endpoint_check(const char *text, bool may_be_public, saew_error *error)
{
    int code = SAEW_OK;
    if (has_prefix(text, "tcp://"))
        code = check_tcp(text + SCHEME_LENGTH, may_be_public, error);
    else if (has_prefix(text, "ipc://"))
        code = check_ipc(text + SCHEME_LENGTH, error);
    else
        code = error_set(error, SAEW_INVALID, "expected tcp://ADDRESS:PORT or ipc://PATH");
    return code ? error_wrap(error, code, "%s", text) : SAEW_OK;
}

/* ZeroMQ deletes whatever is at the path, so only a dead socket may be there. The lock settles it
 * between two daemons that start at the same moment. */
static int claim_path(struct endpoint *endpoint, const char *path, saew_error *error)
{
    struct stat found;
    if (lstat(path, &found) == 0) {
        if (!S_ISSOCK(found.st_mode))
            return error_set(error, SAEW_CONFLICT, "the path exists and is not a socket");
        if (wire_probe(path) != ECONNREFUSED)
            return error_set(error, SAEW_CONFLICT, "the socket is in use by another process");
    }
    char lock_path[ENDPOINT_BYTES];
    snprintf(lock_path, sizeof lock_path, "%s.lock", path);
    endpoint->lock = open(lock_path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    endpoint->locked = endpoint->lock >= 0;
    if (!endpoint->locked)
        return error_set(error, SAEW_INVALID, "%s", strerror(errno));
    if (flock(endpoint->lock, LOCK_EX | LOCK_NB) != 0)
        return error_set(error, SAEW_CONFLICT, "the socket is in use by another saewd");
    return SAEW_OK;
}

static int bind_socket(struct endpoint *endpoint, void *socket, const char *text, saew_error *error)
{
    static const char localhost[] = "tcp://localhost:"; /* ZeroMQ binds no host names */
    char name[ENDPOINT_BYTES];
    if (has_prefix(text, localhost))
        snprintf(name, sizeof name, "tcp://127.0.0.1:%s", text + strlen(localhost));
    else
        snprintf(name, sizeof name, "%s", text);
    socket_set(socket, ZMQ_IPV6, has_prefix(text, "tcp://["));
    if (zmq_bind(socket, name) != 0)
        return error_set(error, SAEW_CONFLICT, "%s", zmq_strerror(zmq_errno()));
    size_t size = sizeof endpoint->name;
    zmq_getsockopt(socket, ZMQ_LAST_ENDPOINT, endpoint->name, &size);
    return SAEW_OK;
}

int endpoint_bind(struct endpoint *endpoint, void *socket, const char *text, saew_error *error)
{
    const char *path = has_prefix(text, "ipc://") ? text + SCHEME_LENGTH : NULL;
    int code = path && !endpoint->locked ? claim_path(endpoint, path, error) : SAEW_OK;
    if (!code)
        code = bind_socket(endpoint, socket, text, error);
    if (!code && path && chmod(path, SOCKET_MODE) != 0)
        code = error_set(error, SAEW_INVALID, "%s", strerror(errno));
    return code ? error_wrap(error, code, "cannot bind %s", text) : SAEW_OK;
}

static bool is_connection_to(const struct endpoint *endpoint, int socket)
{
    union {
        struct sockaddr any;
        struct sockaddr_un path;
        struct sockaddr_storage room;
    } own = {.room = {0}}, peer;
    socklen_t size = sizeof own, peer_size = sizeof peer;
    if (getsockname(socket, &own.any, &size) != 0 ||
        getpeername(socket, &peer.any, &peer_size) != 0)
        return false;
    if (has_prefix(endpoint->name, WIRE_IPC))
        return own.any.sa_family == AF_UNIX &&
               strcmp(own.path.sun_path, endpoint->name + SCHEME_LENGTH) == 0;
    char port[NI_MAXSERV];
    return getnameinfo(&own.any, size, NULL, 0, port, sizeof port, NI_NUMERICSERV) == 0 &&
           strcmp(port, strrchr(endpoint->name, ':') + 1) == 0;
}

/* ZeroMQ does not hand out its connections. Its thread may close and reuse a descriptor at any
 * time, so each is looked at through a duplicate. */
size_t endpoint_cut_stalled(const struct endpoint *endpoint)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return 0;
    size_t count = 0;
    for (const struct dirent *file = NULL; (file = readdir(listing));) {
        const int descriptor = (int)strtol(file->d_name, NULL, 10);
        /* Closing a duplicate of a file would give up SQLite's locks on it. */
        if (!is_connection_to(endpoint, descriptor))
            continue;
        struct pollfd own = {.fd = fcntl(descriptor, F_DUPFD_CLOEXEC, 0), .events = POLLOUT};
        if (own.fd < 0)
            continue;
        if (is_connection_to(endpoint, own.fd) && poll(&own, 1, 0) == 0)
            count += shutdown(own.fd, SHUT_RDWR) == 0;
        close(own.fd);
    }
    closedir(listing);
    return count;
}

void endpoint_release(struct endpoint *endpoint)
{
    if (endpoint->locked)
        close(endpoint->lock);
    endpoint->locked = false;
}
