/* The data of the models that are set aside. Each has a folder under SET_ASIDE_FOLDER, with links
 * to the snapshot and journals as they were. That is a state directory, which a mended release
 * opens. */
#ifndef SAEWD_STORE_ASIDE_FOLDER_H
#define SAEWD_STORE_ASIDE_FOLDER_H

#include "daemon/service/service.h"
#include "daemon/store/directory.h"

/* Makes the folder `name` under `below`, with the journals from `first` to `last`, and puts it on
 * the disk. */
int aside_folder_make(const struct directory *directory, const char *below, const char *name,
                      uint64_t first, uint64_t last, saew_error *error);

/* Makes the service's list that of the folders, so that moving one away frees its name. */
void aside_folders_read(const struct directory *directory, struct service *service);

#endif
