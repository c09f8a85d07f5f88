/* The memory budget that all models share: what each holds, and whether it may take more. */
#ifndef SAEWD_SERVICE_BUDGET_H
#define SAEWD_SERVICE_BUDGET_H

#include "daemon/service/request.h"

/* Brings the total up to date with what an entry now holds. */
void budget_count(struct service *service, struct entry *entry);

/* Once half of the budget is spent, frees the scratch space that large requests left behind. */
void budget_trim(struct service *service);

/* Whether the request may add so many bytes. */
bool budget_has_room(const struct request *request, size_t bytes);

/* Whether a request of this size may begin, beside the scratch memory of those at work. */
bool budget_has_scratch(const struct service *service, size_t size);

/* Refuse input whose crosses would take too much scratch, before it is prepared; and after, input
 * that makes the model's learners outgrow what the other models leave. */
int budget_check_crosses(struct request *request, const saew_matrix *x);
int budget_check_input(struct request *request, struct input_size size);

/* Whether a model like this one may have the name. */
int budget_admit(struct request *request, const struct entry *entry, saew_name name);

/* What the request's model may grow to, or a new one if it has none. Its share of the memory
 * goes into the stamp, or in a replay comes from it. */
struct model_limits budget_limits(struct request *request);

/* Journals the request and gives the entry this name, in place of any that has it, if the limits
 * allow. Otherwise it frees the entry. */
int budget_install(struct request *request, saew_name name, struct entry *entry);

/* Counts and logs the refusal, for want of memory, that the request's error holds. Returns `code`.
 */
int budget_refuse(struct request *request, int code);

#endif
