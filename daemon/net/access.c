#include "daemon/net/access.h"

#include "base/error.h"
#include "daemon/base/log.h"

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"
#define HANDSHAKES_A_TURN 64
/* Room for a crowd of clients that all reconnect after a restart. */
#define LISTEN_BACKLOG 1024

/* The frames of a request, by ZeroMQ RFC 27. */
enum zap_frame {
    ZAP_VERSION,
    ZAP_REQUEST_ID,
    ZAP_DOMAIN,
    ZAP_ADDRESS,
    ZAP_IDENTITY,
    ZAP_MECHANISM,
    ZAP_KEY,
    ZAP_FRAMES,
};

struct zap_request {
    char frame[ZAP_FRAMES][256];
    saew_name at[ZAP_FRAMES];
};

int access_load(struct access *access, const struct config *config, saew_error *error)
{
    access->config = config;
    if (!config->key != !config->clients)
        return error_set(error, SAEW_INVALID, "key and clients must be set together");
    if (!config->key)
        return SAEW_OK;
    if (!zmq_has("curve"))
        return error_set(error, SAEW_INVALID, "key: this libzmq was built without CURVE");
    const int code = secret_key_read(config->key, access->secret_key, error);
    return code ? code : client_list_read(&access->list, config->clients, error);
}

static bool receive_request(void *socket, struct zap_request *request)
{
    int more = 1;
    for (size_t i = 0; i < ZAP_FRAMES; i++)
        request->at[i] = (saew_name){request->frame[i], 0};
    for (size_t i = 0; more; i++) {
        const size_t room = i < ZAP_FRAMES ? sizeof request->frame[i] : 0;
        const int size = zmq_recv(socket, request->frame[i % ZAP_FRAMES], room, ZMQ_DONTWAIT);
        if (size < 0)
            return false;
        if ((size_t)size <= room && i < ZAP_FRAMES)
            request->at[i].length = (size_t)size;
        size_t more_size = sizeof more;
        zmq_getsockopt(socket, ZMQ_RCVMORE, &more, &more_size);
    }
    return true;
}

/* The key becomes the connection's user id, which then comes with each of its messages. */
static void answer(struct access *access, const struct zap_request *request)
{
    char key[WIRE_KEY_LENGTH + 1] = "";
    if (wire_is(request->at[ZAP_MECHANISM], "CURVE") && request->at[ZAP_KEY].length == KEY_BYTES)
        zmq_z85_encode(key, (const uint8_t *)request->frame[ZAP_KEY], KEY_BYTES);
    const bool admitted = client_list_find(&access->list, key) != NULL;
    if (!admitted && log_due(&access->logged_at))
        log_print(LOG_WARNING, "refused the unlisted key %s from %s", key,
                  wire_quote(request->at[ZAP_ADDRESS]).text);
    void *socket = access->handler.socket;
    const saew_name id = request->at[ZAP_REQUEST_ID];
    socket_send(socket, "1.0", 3, ZMQ_SNDMORE);
    socket_send(socket, id.text, id.length, ZMQ_SNDMORE);
    socket_send(socket, admitted ? "200" : "400", 3, ZMQ_SNDMORE);
    socket_send(socket, "", 0, ZMQ_SNDMORE);
    socket_send(socket, key, admitted ? WIRE_KEY_LENGTH : 0, ZMQ_SNDMORE);
    socket_send(socket, "", 0, 0);
}

static void on_handshakes(void *context)
{
    struct access *access = context;
    struct zap_request request;
    for (int i = 0; i < HANDSHAKES_A_TURN && receive_request(access->handler.socket, &request); i++)
        answer(access, &request);
}

int access_start(struct access *access, uv_loop_t *loop, void *zmq, saew_error *error)
{
    if (!access->config->key)
        return SAEW_OK;
    const int code =
        watch_open(&access->handler, loop, zmq, ZMQ_REP, 0, on_handshakes, access, error);
    if (code || zmq_bind(access->handler.socket, ZAP_ENDPOINT) == 0)
        return code;
    return error_set(error, SAEW_INVALID, "cannot check keys: %s", zmq_strerror(zmq_errno()));
}

void access_stop(struct access *access)
{
    watch_close(&access->handler);
}

void access_destroy(struct access *access)
{
    client_list_free(&access->list);
    explicit_bzero(access->secret_key, sizeof access->secret_key);
}

int access_guard(const struct access *access, void *socket, int64_t largest_frame,
                 saew_error *error)
{
    static const char domain[] = "saewd";
    const int yes = 1;
    zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &largest_frame, sizeof largest_frame);
    socket_set(socket, ZMQ_BACKLOG, LISTEN_BACKLOG);
    /* TCP finds dead peers, since ZeroMQ's own heartbeats drop data under back-pressure. */
    socket_set(socket, ZMQ_TCP_KEEPALIVE, 1);
    if (access->config->key &&
        (zmq_setsockopt(socket, ZMQ_ZAP_DOMAIN, domain, strlen(domain)) != 0 ||
         zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, access->secret_key, WIRE_KEY_LENGTH + 1) !=
             0 ||
         zmq_setsockopt(socket, ZMQ_CURVE_SERVER, &yes, sizeof yes) != 0))
        return error_set(error, SAEW_INVALID, "cannot turn encryption on: %s",
                         zmq_strerror(zmq_errno()));
    return SAEW_OK;
}

struct sender access_sender(const struct access *access, const char *key)
{
    struct sender sender = {.origin = FROM_CLIENT, .role = ROLE_ADMIN, .stamp = NO_STAMP};
    if (!access->config->key)
        return sender;
    const struct client *client = client_list_find(&access->list, key);
    sender.role = client ? client->role : ROLE_NONE;
    if (client) {
        sender.label = client->label;
        sender.scope = client->scope;
        sender.stamp.key = client->id;
    }
    return sender;
}

static bool same_scope(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

bool access_reload(struct access *access)
{
    if (!access->config->clients) {
        log_print(LOG_INFO, "there is no client list to reload");
        return false;
    }
    struct client_list list;
    saew_error error;
    if (client_list_read(&list, access->config->clients, &error)) {
        log_print(LOG_ERR, "kept the old client list: %s", error.message);
        return false;
    }
    size_t removed = 0;
    bool rescoped = list.has_scopes != access->list.has_scopes;
    for (size_t i = 0; i < access->list.count; i++) {
        const struct client *now = client_list_find(&list, access->list.clients[i].key);
        removed += !now;
        rescoped |= now && !same_scope(now->scope, access->list.clients[i].scope);
    }
    client_list_free(&access->list);
    access->list = list;
    log_print(LOG_INFO, "reloaded the client list: %zu keys, %zu removed", list.count, removed);
    return removed > 0 || rescoped;
}
