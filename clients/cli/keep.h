/* --keep: from the columns and features that the user typed to the features that the rows have. */
#ifndef CLI_KEEP_H
#define CLI_KEEP_H

#include "base/map.h"
#include "command.h"
#include "source.h"

/* Whether `typed` names the feature, or its column, JSON object or namespace, in any letter case.
 * Both are in folded case. */
bool keep_names(saew_name typed, saew_name feature);

/* Adds to `features` those that --keep names in the source, which is open and has given no row yet.
 * It reads files whole, and the sample of a pipe. What names nothing is warned of, and added as it
 * was typed, since later rows may have it. With no `source`, all are added as typed. */
int keep_find(struct map *features, const arguments *given, row_source *source, saew_error *error);

#endif
