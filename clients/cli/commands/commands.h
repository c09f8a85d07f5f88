/* Every command of `saew`. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "clients/cli/command.h"

extern const command backup_command;
extern const command copy_command;
extern const command create_command;
extern const command demo_command;
extern const command drop_command;
extern const command eval_command;
extern const command feed_command;
extern const command fit_command;
extern const command get_command;
extern const command keygen_command;
extern const command load_command;
extern const command predict_command;
extern const command promote_command;
extern const command save_command;
extern const command serve_command;
extern const command status_command;
extern const command tune_command;
extern const command watch_command;

#endif
