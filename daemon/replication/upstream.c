#include "daemon/replication/upstream.h"

#include "base/error.h"
#include "daemon/net/endpoint.h"
#include "daemon/net/keys.h"

#define RECONNECT_MS 50
/* A connection that takes no bytes for this long is made anew. TCP would try for many minutes, and
 * ever more seldom, so a standby would come back long after the network. */
#define DEAD_MS 2000
#define CONNECT_MS 1000

struct follow_keys {
    char secret[WIRE_KEY_LENGTH + 1], own[WIRE_KEY_LENGTH + 1], primary[WIRE_KEY_LENGTH + 1];
};

static int read_keys(const struct config *config, struct follow_keys *keys, saew_error *error)
{
    if (!config->follow_key != !config->primary_key)
        return error_set(error, SAEW_INVALID, "follow-key and primary-key must be set together");
    if (!config->follow_key)
        return SAEW_OK;
    if (secret_key_read(config->follow_key, keys->secret, error) ||
        public_key_read(config->primary_key, keys->primary, error))
        return SAEW_INVALID;
    return zmq_curve_public(keys->own, keys->secret) == 0
               ? SAEW_OK
               : error_set(error, SAEW_INVALID, "follow-key: this libzmq was built without CURVE");
}

int upstreams_check(const struct config *config, size_t *count, saew_error *error)
{
    *count = wire_endpoint_count(config->follow);
    if (*count > MOST_UPSTREAMS)
        return error_set(error, SAEW_INVALID, "follow: takes at most %d endpoints", MOST_UPSTREAMS);
    for (size_t place = 0; place < *count; place++)
        if (endpoint_check(wire_endpoint_at(config->follow, place).text, true, error))
            return error_wrap(error, SAEW_INVALID, "follow");
    struct follow_keys keys;
    const int code = read_keys(config, &keys, error);
    explicit_bzero(&keys, sizeof keys);
    return code;
}

static int set_keys(void *socket, const struct config *config, saew_error *error)
{
    struct follow_keys keys;
    int code = read_keys(config, &keys, error);
    if (!code && config->follow_key &&
        (zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, keys.primary, sizeof keys.primary) ||
         zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, keys.own, sizeof keys.own) ||
         zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, keys.secret, sizeof keys.secret)))
        code = error_set(error, SAEW_INVALID, "follow-key: %s", zmq_strerror(zmq_errno()));
    explicit_bzero(&keys, sizeof keys);
    return code;
}

int upstream_open(struct upstream *upstream, const struct config *config, size_t place,
                  uv_loop_t *loop, void *zmq, void (*on_input)(void *context), saew_error *error)
{
    upstream->endpoint = wire_endpoint_at(config->follow, place);
    int code = watch_open(&upstream->watch, loop, zmq, ZMQ_DEALER, 0, on_input, upstream, error);
    if (code || (code = set_keys(upstream->watch.socket, config, error)))
        return code;
    void *socket = upstream->watch.socket;
    socket_set(socket, ZMQ_IMMEDIATE, 1); /* so that old reports do not wait for a connection */
    socket_set(socket, ZMQ_IPV6, strchr(upstream->endpoint.text, '[') != NULL);
    socket_set(socket, ZMQ_RECONNECT_IVL, RECONNECT_MS);
    socket_set(socket, ZMQ_CONNECT_TIMEOUT, CONNECT_MS);
    socket_set(socket, ZMQ_TCP_MAXRT, DEAD_MS);
    if (zmq_connect(socket, upstream->endpoint.text) != 0)
        return error_set(error, SAEW_INVALID, "follow: cannot connect to %s: %s",
                         upstream->endpoint.text, zmq_strerror(zmq_errno()));
    return SAEW_OK;
}
