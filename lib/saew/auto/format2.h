/* Reads the state that formats 2 and 3 saved for this schedule. Its sums, its sample, its tail and
 * its estimate carry over as they are, and a new session opens around the estimate. */
#ifndef SAEW_AUTO_FORMAT2_H
#define SAEW_AUTO_FORMAT2_H

#include "saew/auto/session.h"

void format2_read(struct automatic *a, struct archive *archive);

#endif
