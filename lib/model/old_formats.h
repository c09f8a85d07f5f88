/* Reads the parts of a model that formats 1 to 3 have in another form than the present one, or
 * lack. Other code knows only the present format, and asks archive_loads_old() at each such part.
 */
#ifndef SAEW_MODEL_OLD_FORMATS_H
#define SAEW_MODEL_OLD_FORMATS_H

#include "base/archive.h"

/* `model` has all that comes before the part. */
bool old_formats_load(saew_model *model, enum saved_part part, void *object,
                      struct archive *archive);

#endif
