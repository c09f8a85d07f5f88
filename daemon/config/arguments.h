/* The command line. */
#ifndef SAEWD_CONFIG_ARGUMENTS_H
#define SAEWD_CONFIG_ARGUMENTS_H

#include "daemon/config/settings.h"

#define EXIT_USAGE 2

enum action {
    ACTION_SERVE,
    ACTION_CHECK,
    ACTION_EXIT,
};

/* Fills `config`, which must be freed in any case. ACTION_EXIT sets `status`, and all has been
 * said. */
enum action arguments_parse(int argc, char **argv, struct config *config, int *status);

#endif
