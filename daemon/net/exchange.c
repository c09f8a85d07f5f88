#include "daemon/net/exchange.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/names.h"
#include "daemon/net/watch.h"

/* Unlike /tmp, it is on a disk. */
#define SPILL_FOLDER "/var/tmp"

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
    exchange->envelope_too_large = exchange->answered = exchange->spilled = false;
    exchange->is_report = false;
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

bool exchanges_have_client(const struct exchanges *list, struct exchange *exchange)
{
    const saew_name client = exchange_client(exchange);
    for (struct exchange *at = STAILQ_FIRST(list); at; at = STAILQ_NEXT(at, next)) {
        const saew_name other = exchange_client(at);
        if (compare_names(&client, &other) == 0)
            return true;
    }
    return false;
}

const char *exchange_key(struct exchange *exchange)
{
    return exchange->spilled ? exchange->key : frame_key(&exchange->request);
}

static void unmap(void *bytes, void *end)
{
    munmap(bytes, (size_t)((char *)end - (char *)bytes));
}

void exchange_spill(struct exchange *exchange)
{
    const size_t size = zmq_msg_size(&exchange->request);
    const int file = open(SPILL_FOLDER, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return;
    char *bytes = write(file, zmq_msg_data(&exchange->request), size) == (ssize_t)size
                      ? mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0)
                      : MAP_FAILED;
    close(file);
    if (bytes == MAP_FAILED)
        return;
    zmq_msg_t mapped;
    if (zmq_msg_init_data(&mapped, bytes, size, unmap, bytes + size) != 0) {
        munmap(bytes, size);
        return;
    }
    const char *key = exchange_key(exchange);
    snprintf(exchange->key, sizeof exchange->key, "%s", key ? key : "");
    zmq_msg_move(&exchange->request, &mapped);
    exchange->spilled = true;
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
