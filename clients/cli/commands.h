/* Every command of `saew`. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "command.h"

/* A weak reference until clients/cli/tune.c is in the build. */
extern const command tune_command __attribute__((weak));

#endif
