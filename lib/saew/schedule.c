#include "saew/schedule.h"

/* One place is left for the intercept. */
enum {
    AUTO_MOST_LISTED = LEARNER_MOST_NONZERO - 1
};

static struct learner *create_auto(size_t max_nonzero, const struct constants *constants)
{
    (void)constants;
    return auto_new(max_nonzero);
}

const struct schedule_entry SCHEDULES[SCHEDULE_KINDS] = {
    [SCHEDULE_AUTO] = {.name = "auto", .create = create_auto, .most_listed = AUTO_MOST_LISTED},
    [SCHEDULE_FIXED] = {.name = "fixed", .create = fixed_new, .sweeps = 1, .takes_constants = true},
    [SCHEDULE_CONFIDENCE] = {.name = "confidence",
                             .create = confidence_new,
                             .sweeps = 1,
                             .takes_constants = true},
    [SCHEDULE_GRID] = {.name = "grid",
                       .create = create_auto,
                       .takes_constants = true,
                       .most_listed = AUTO_MOST_LISTED,
                       .sweeps = GRID_MEMBERS,
                       .grid_layout = PAPER_LAYOUT},
};

const char *schedule_choice(size_t place)
{
    return place < SCHEDULE_KINDS ? SCHEDULES[place].name : NULL;
}
