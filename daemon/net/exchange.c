#include "daemon/net/exchange.h"

#include <unistd.h>

static void drop_envelope(struct exchange *exchange, size_t first)
{
    while (exchange->envelope_frames > first)
        zmq_msg_close(&exchange->envelope[--exchange->envelope_frames]);
}

/* A message arrives whole, so only its first frame can be missing. */
static bool receive_frame(void *socket, zmq_msg_t *frame)
{
    zmq_msg_init(frame);
    return TEMP_FAILURE_RETRY(zmq_msg_recv(frame, socket, ZMQ_DONTWAIT)) >= 0;
}

bool exchange_receive(struct exchange *exchange, void *socket)
{
    exchange->envelope_frames = 0;
    exchange->envelope_too_large = exchange->answered = false;
    size_t bytes = 0;
    while (receive_frame(socket, &exchange->request)) {
        if (!zmq_msg_more(&exchange->request))
            return true;
        bytes += zmq_msg_size(&exchange->request);
        if (exchange->envelope_too_large || exchange->envelope_frames == ENVELOPE_FRAMES ||
            bytes > ENVELOPE_BYTES) {
            exchange->envelope_too_large = true;
            drop_envelope(exchange, 1);
            zmq_msg_close(&exchange->request);
        } else {
            zmq_msg_t *frame = &exchange->envelope[exchange->envelope_frames++];
            zmq_msg_init(frame);
            zmq_msg_move(frame, &exchange->request);
        }
    }
    drop_envelope(exchange, 0);
    return false;
}

saew_name exchange_client(struct exchange *exchange)
{
    return (saew_name){zmq_msg_data(exchange->envelope), zmq_msg_size(exchange->envelope)};
}

void exchange_drop_reply(struct exchange *exchange)
{
    if (exchange->answered)
        zmq_msg_close(&exchange->reply);
    exchange->answered = false;
}

static bool send_frame(void *socket, zmq_msg_t *frame, int flags)
{
    return TEMP_FAILURE_RETRY(zmq_msg_send(frame, socket, flags | ZMQ_DONTWAIT)) >= 0;
}

/* Only the first frame can fail. */
bool exchange_send(struct exchange *exchange, void *socket)
{
    bool sent = exchange->answered;
    for (size_t i = 0; i < exchange->envelope_frames && sent; i++)
        sent = send_frame(socket, &exchange->envelope[i], ZMQ_SNDMORE);
    return sent && send_frame(socket, &exchange->reply, 0);
}

void exchange_close(struct exchange *exchange)
{
    drop_envelope(exchange, 0);
    exchange_drop_reply(exchange);
    zmq_msg_close(&exchange->request);
}
