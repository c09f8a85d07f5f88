/* The body of an answer to :predict or :explain, in KServe's V1 protocol. */
#ifndef CLI_SERVE_ANSWER_H
#define CLI_SERVE_ANSWER_H

#include <jansson.h>

#include "clients/records/saew-records.h"

/* NULL with no memory. */
json_t *answer_of(const saew_scores *scores);

#endif
