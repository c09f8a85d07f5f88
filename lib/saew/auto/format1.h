/* Reads the state that format 1 saved for this schedule. Its learner was a different one, so only
 * its counters are taken. The model starts this one from the saved estimate. */
#ifndef SAEW_AUTO_FORMAT1_H
#define SAEW_AUTO_FORMAT1_H

#include "base/archive.h"

struct format1 {
    uint64_t session, clipped, ignored, restarts;
};

struct format1 format1_read(struct archive *archive);

#endif
