/* Prints an export of one output, whatever its size, with no JSON value made for each feature. */
#ifndef CLI_EXPORT_PRINT_H
#define CLI_EXPORT_PRINT_H

#include "export.h"

/* Prints what print_json would, had `weights`, `intervals` and `importance` these entries in place
 * of those that they have. Takes `exported`, which may be NULL for want of memory. */
int export_print(json_t *exported, const saew_vector *weights, const saew_detail *detail,
                 saew_error *error);

#endif
