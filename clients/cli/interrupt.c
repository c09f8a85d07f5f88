#include "interrupt.h"

#include <signal.h>
#include <stddef.h>
#include <unistd.h>

static volatile sig_atomic_t caught;

/* A signal that comes just before a wait would not end it, so an alarm repeats it. */
static void on_signal(int number)
{
    (void)number;
    caught = 1;
    alarm(1);
}

void interrupts_catch(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGALRM};
    const struct sigaction action = {.sa_handler = on_signal};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction before;
        sigaction(signals[i], NULL, &before);
        /* Under nohup, a hang-up stays ignored. */
        if (signals[i] != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

bool interrupted(void)
{
    return caught;
}

void interrupts_settle(void)
{
    alarm(0);
}
