/* The end of a session. */
#ifndef SAEW_AUTO_CLOSING_H
#define SAEW_AUTO_CLOSING_H

#include "saew/auto/session.h"

/* The point becomes the centre of a new ball, with new members and new experts. For `surge`, see
 * memory_judge. */
void closing_run(struct automatic *a, const struct evidence *evidence, double surge);

#endif
