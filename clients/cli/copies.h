/* An online learner takes one step for a row, whatever its count. So where no refit will follow,
 * aggregated rows are written out again as copies, in random order. */
#ifndef CLI_COPIES_H
#define CLI_COPIES_H

#include "base/row_builder.h"

/* Points `examples` and `extras` at the copies, in `copies`, unless the rows have no counts. Large
 * counts get fewer and heavier copies. The same rows always give the same result. Returns false
 * with no memory. */
bool copies_make(struct row_builder *copies, saew_examples *examples, saew_extras *extras);

#endif
