/* Standard errors and spreads from the sums and the sample of the `auto` schedule. */
#ifndef SAEW_AUTO_ASSESS_H
#define SAEW_AUTO_ASSESS_H

#include "saew/learner.h"

/* As `assess` in learner.h. */
bool auto_assess(const struct learner *learner, struct sparse weights, bool intercept,
                 struct assessment *assessment);

#endif
