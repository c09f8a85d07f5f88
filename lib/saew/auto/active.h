/* The active set: the frequent coordinates that are solved for together, with their correlations.
 * This file runs it within a session. seating.c chooses its members, and solve.c its experts, which
 * are fixed for the session. All points are offsets from the start. */
#ifndef SAEW_AUTO_ACTIVE_H
#define SAEW_AUTO_ACTIVE_H

#include <math.h>

#include "saew/auto/ball.h"
#include "saew/auto/experts.h"
#include "saew/auto/risk.h"
#include "saew/auto/stepwise.h"
#include "saew/auto/trail.h"

enum {
    ACTIVE_MOST = STEPWISE_MOST
};

/* One member's sums over the session's fresh gradients, up to the last epoch. */
struct fresh_sums {
    double sum, squares;
    double scatter; /* the squares about each epoch's mean, without bias */
    double early;   /* the sum over the session's first half */
    double moves;   /* the point less the centre, summed over the rows */
};

struct member {
    double centre;
    double centre_slope; /* the sum of the gradients there */
    double accepted; /* the last point that fresh gradients did not speak against: the estimate */
    double presence; /* the share of the rows whose gradients are not 0 there */
    double noise_share; /* of its remembered squares; the rest is the mean of large batches */
    double residual;    /* the share of its variance that the other members leave unexplained */
    double expert[EXPERTS];
    struct fresh_sums fresh;
};

struct active {
    size_t size;
    double tolerance;     /* one nat, as it was when a point was last accepted */
    double lead_slope;    /* its mean gradient in the last session */
    double evenness;      /* of the sample; see covariance_estimate */
    double event;         /* the intercept's usual value in an event, as far as those are rare */
    size_t lead;          /* the most frequent member, if possible a kept one: the intercept */
    bool has_intercept;   /* the lead is one */
    bool unrelated;       /* see struct character; it holds for good */
    struct block slot;    /* uint32_t */
    struct block members; /* struct member */
    struct block seats;   /* struct seat: one for the tail, then one for each member */
    struct experts experts;
    struct risk risk;
    struct trail trail;
    struct {
        double rows, gradients, early_rows;

        /* Of the epochs' alternating sums: their chi-squareds, and their squared slopes along the
         * move from the centre, and along the step from the average point. */
        double alternating, along_move, along_step;
    } fresh; /* what the members' sums run over */
};

static inline struct member *members_of(const struct active *active)
{
    return active->members.bytes;
}

static inline struct seat *seats_of(const struct active *active)
{
    return (struct seat *)active->seats.bytes + 1;
}

static inline struct variable *variables_of(const struct active *active)
{
    return active->risk.variables.bytes;
}

/* What the model expects of a member's fresh squares. */
static inline double expected_squares(const struct active *active, size_t member)
{
    return active->fresh.rows * pow(variables_of(active)[member].deviation, 2);
}

/* What they would be if each row had come as a gradient of its own. A batch of b rows has b times
 * as much of the squared mean in it. */
static inline double row_squares(const struct active *active, size_t member)
{
    const struct fresh_sums *own = &members_of(active)[member].fresh;
    const double share = active->fresh.gradients / active->fresh.rows;
    return share * own->squares + (1 - share) * fmax(own->scatter, 0);
}

/* The part of a member's fresh squares that is clearly their mean. */
double clear_mean_squares(const struct member *member);

void active_init(struct active *active, bool started);
bool active_reserve(struct active *active, size_t slots);
void active_free(struct active *active);
size_t active_memory(const struct active *active);

/* Begins an epoch at this `step`: aims the ball at BOA's mixture, and writes the members' point to
 * their seats. */
void active_play(struct active *active, struct ball *ball, uint64_t step);

/* The length of the point less the centre, and the slope of the epoch's gradients along that. */
double active_move(const struct active *active, double *slope);

/* Notes that the session's first half ends after so many rows of this epoch. */
void active_mark_half(struct active *active, double rows);

/* Ends an epoch of so many fresh rows and gradients, at least two: accepts its point or not, and
 * lets BOA weigh the experts. */
void active_judge(struct active *active, double rows, double gradients, double dispersion,
                  double rate);

/* Drops the session's fresh sums. */
void active_retract(struct active *active);

/* Takes the model's m and s from the coordinates' sums of so many rows. */
void active_anchor(struct active *active, const struct coordinate *coordinates, double rows);

/* A member that the rows have moved far from its start goes on as if it had had none. An
 * intercept that is `far` off is judged by itself, since it moves alone. */
void active_overrule(struct active *active, struct coordinate *coordinates, double *start,
                     double dispersion, bool far);

/* The seat of a member whose unit has jumped, and whose weight has made this gradient an outlier;
 * or 0. Only a weight of a length under `most` can be it. */
size_t active_culprit(const struct active *active, const struct coordinate *coordinates,
                      struct sparse gradient, double most);

/* Sets a member's point, its experts and its past to 0. */
void active_clear(struct active *active, size_t seat);

void active_transfer(struct active *active, size_t slots, struct archive *archive);

#endif
