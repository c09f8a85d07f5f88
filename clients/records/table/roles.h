/* Which column holds the labels, the weights or the tasks, and which are left out, by the options
 * and the schema. */
#ifndef RECORDS_ROLES_H
#define RECORDS_ROLES_H

#include "column.h"

/* Gives the sample's columns their roles, and checks that those asked for are there. */
int roles_settle(struct columns *columns, saew_error *error);

/* Gives a role to one column, such as a JSON key that turns up after the sample. */
int roles_assign(struct columns *columns, struct column *column, saew_error *error);

#endif
