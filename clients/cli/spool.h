/* Copies of the inputs that can be read only once, such as pipes, for a command that reads twice.
 * The copies have no names, and so end with the process. */
#ifndef CLI_SPOOL_H
#define CLI_SPOOL_H

#include <stdio.h>

#include "base/error.h"

/* Where temporary files go, and a new one there. With none, errno says why. */
const char *spool_directory(void);
FILE *spool_open(void);

/* Starts zeroed, and is freed even if filling it fails. */
struct spool {
    char **stand_ins; /* for each path, that of its copy, or NULL */
    size_t count;
};

/* With no paths, it copies standard input. */
int spool_fill(struct spool *spool, char *const *paths, size_t count, saew_error *error);
void spool_free(struct spool *spool);

#endif
