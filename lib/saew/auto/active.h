/* The active set: the frequent coordinates that are solved for together, with their correlations.
 *
 * With their average point m, sum of gradients G and covariance C, and the dispersion phi, the risk
 * is about G'(x - m) + (x - m)'C(x - m) / (2 phi). Expert k minimises that on the members whose
 * chi-squared passes its threshold. The experts are fixed for a session, but for their Newton
 * steps, which follow the dispersion. All points are offsets from the start. */
#ifndef SAEW_AUTO_ACTIVE_H
#define SAEW_AUTO_ACTIVE_H

#include "saew/auto/ball.h"
#include "saew/auto/memory.h"
#include "saew/auto/sample.h"
#include "saew/auto/stepwise.h"

enum {
    ACTIVE_MOST = STEPWISE_MOST
};

struct member {
    double centre;
    double accepted; /* the last point that fresh gradients did not speak against: the estimate */
    double sum;      /* of the session's fresh gradients, up to the last epoch */
    double variance; /* of one row's gradient, when the session opened */
    double residual; /* the share of that which the other members leave unexplained */
    double expert[EXPERTS];
    double step[EXPERTS]; /* the part of each that is its Newton step */
};

struct active {
    size_t size;
    struct block slot;    /* uint32_t */
    struct block members; /* struct member */
    struct block seats;   /* struct seat: one for the tail, then one for each member */
    struct experts experts;
    struct ball ball;
    double solved_dispersion;
    struct block matrix; /* scratch */
};

/* What a solve needs of the other parts. */
struct active_problem {
    const struct kernel *kernel;
    struct coordinate *coordinates;
    const double *start; /* by slot; NULL if all zeros */
    const struct point_rule *rule;
    const struct sample *sample;
    const struct memory *memory;
    double level; /* sampled values are in units of its root */
    size_t max_nonzero;
};

void active_init(struct active *active, bool started);
bool active_reserve(struct active *active, size_t slots);
void active_free(struct active *active);
size_t active_memory(const struct active *active);

/* Ends an epoch: accepts its point or not, and lets BOA weigh the experts and the step. Returns
 * g . the Newton steps in the point. Most of its gradients may have been `outliers`. */
double active_judge(struct active *active, double dispersion, double rate, bool outliers);

/* G . the Newton steps in the point: what that slope would be if the point had not moved. */
double active_expected_slope(const struct active *active, const struct coordinate *coordinates,
                             double dispersion);

/* Whether BOA mostly plays the first expert, which fits nothing. */
bool active_is_idle(const struct active *active);

/* The members whose variance is mostly explained by the others. */
size_t active_correlated(const struct active *active);

/* Writes the members' point to their seats. */
void active_play(struct active *active, double dispersion);

/* Fills in all but the session's rows and gradients. */
void active_summarise(const struct active *active, const struct coordinate *coordinates,
                      const struct memory *memory, double dispersion,
                      struct session_summary *summary);

/* Ends a session at the accepted point, and discounts the members' sums. With `afresh`, that point
 * is all that they remember. */
void active_close(struct active *active, struct coordinate *coordinates, double discount,
                  bool afresh);

/* A member that the rows have moved far from its start goes on as if it had had none. */
void active_overrule(struct active *active, struct coordinate *coordinates, double *start,
                     double dispersion);

/* Opens a session with these members, around the `point` that each was last played at. */
void active_open(struct active *active, const struct active_problem *problem, struct sparse point);

/* Sets a member's point, its experts and its past to 0. */
void active_clear(struct active *active, size_t seat);

void active_transfer(struct active *active, size_t slots, struct archive *archive);

#endif
