/* A bare ZeroMQ echo: what the transport alone can carry. It prints its endpoint, then serves. */
#include <stdio.h>
#include <zmq.h>

int main(void)
{
    void *router = zmq_socket(zmq_ctx_new(), ZMQ_ROUTER);
    char endpoint[256];
    size_t size = sizeof endpoint;
    if (zmq_setsockopt(router, ZMQ_SNDHWM, &(int){0}, sizeof(int)) ||
        zmq_bind(router, "tcp://127.0.0.1:*") ||
        zmq_getsockopt(router, ZMQ_LAST_ENDPOINT, endpoint, &size)) {
        perror("echo");
        return 1;
    }
    puts(endpoint);
    fflush(stdout);
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    while (zmq_msg_recv(&frame, router, 0) >= 0)
        zmq_msg_send(&frame, router, zmq_msg_more(&frame) ? ZMQ_SNDMORE : 0);
    return 1;
}
