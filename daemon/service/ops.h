/* The handlers in dispatch.c's table of ops. Each adds fields to a reply that already says `ok`,
 * and that is replaced if it fails. */
#ifndef SAEWD_SERVICE_OPS_H
#define SAEWD_SERVICE_OPS_H

#include "daemon/service/request.h"

typedef int op_handler(struct request *request);

op_handler handle_create;                                                        /* create.c */
op_handler handle_gradient, handle_examples, handle_point;                       /* learn.c */
op_handler handle_drop, handle_forget, handle_tune, handle_refit, handle_backup; /* manage.c */
op_handler handle_observe, handle_label, handle_clock, handle_learn_due;         /* late.c */
op_handler handle_advance;                                                       /* sequence.c */
op_handler handle_follow, handle_promote, handle_leap;                           /* failover.c */
op_handler handle_predict;                                                       /* predict.c */
op_handler handle_checkpoint;                                                    /* checkpoint.c */
op_handler handle_copy, handle_save, handle_load;                                /* copy.c */
op_handler handle_estimate, handle_status, handle_ping;                          /* report.c */
op_handler handle_schema, handle_set_schema;                                     /* schema.c */

#endif
