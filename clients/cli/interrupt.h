/* Lets a command end in good order on SIGINT, SIGTERM or SIGHUP. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include <stdbool.h>

/* From now on these signals cut any wait short, with SAEW_CANCELLED, and make interrupted() true.
 */
void interrupts_catch(void);
bool interrupted(void);

/* Lets the waits of the last steps run their course, unless another signal comes. */
void interrupts_settle(void);

#endif
