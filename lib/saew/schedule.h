/* The table of learners, by the name of their schedule. learner.h has what each can do.
 *
 * Other code asks a schedule for its properties, and never which schedule it is. */
#ifndef SAEW_SCHEDULE_H
#define SAEW_SCHEDULE_H

#include "saew/paper.h"

/* Places in the table. Schedules are saved and sent by name. */
enum schedule {
    SCHEDULE_AUTO,
    SCHEDULE_FIXED,
    SCHEDULE_CONFIDENCE,
    SCHEDULE_GRID,
    SCHEDULE_KINDS,
};

enum {
    GRID_MEMBERS = 54
};

struct schedule_entry {
    const char *name;
    struct learner *(*create)(size_t max_nonzero, const struct constants *constants);
    size_t most_listed; /* features in `keep`, and non-zeros in `start`; 0 sets no limit */

    /* Examples go to ensemble/grid.c, whose learners have this layout; 0 if they do not. Such a
     * schedule takes no gradients, and `create` makes only what answers before the first row. */
    uint32_t grid_layout;
    unsigned sweeps; /* times that a row makes it visit every coordinate */
    bool takes_constants;
};

extern const struct schedule_entry SCHEDULES[SCHEDULE_KINDS];

/* For base/choices.h. */
const char *schedule_choice(size_t place);

#endif
