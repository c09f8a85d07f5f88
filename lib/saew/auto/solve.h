/* The active set's experts. Expert k minimises the model of the risk on the members whose
 * chi-squared passes its threshold. */
#ifndef SAEW_AUTO_SOLVE_H
#define SAEW_AUTO_SOLVE_H

#include "saew/auto/session.h"

/* Follows seating_take. Gradients sum about `batch` rows. With
 * `lead_alone`, every expert moves only the lead: while an intercept is far off, the gradients say
 * little of the other weights, and long steps in those would make an exponential loss overflow. */
void solve_experts(struct automatic *a, double batch, bool lead_alone);

#endif
