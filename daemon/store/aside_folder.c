#include "daemon/store/aside_folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "daemon/base/names.h"

/* There may be no snapshot yet, and an earlier try may have made the link. */
static bool link_file(struct path from, struct path to)
{
    return link(from.text, to.text) == 0 ? file_sync(to.text) : errno == ENOENT || errno == EEXIST;
}

static bool make_folder(const char *path)
{
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
}

int aside_folder_make(const struct directory *directory, const char *below, const char *name,
                      uint64_t first, uint64_t last, saew_error *error)
{
    struct path parent = directory_path(directory, below);
    struct path path = directory_path(&(struct directory){.path = parent.text}, name);
    const struct directory folder = {.path = path.text};
    bool made =
        make_folder(parent.text) && make_folder(path.text) &&
        link_file(directory_path(directory, SNAPSHOT_FILE), directory_path(&folder, SNAPSHOT_FILE));
    for (uint64_t at = first; made && at <= last; at++)
        made =
            link_file(directory_journal(directory, at, ""), directory_journal(&folder, at, "")) &&
            link_file(directory_journal(directory, at, WAL_SUFFIX),
                      directory_journal(&folder, at, WAL_SUFFIX));
    return made && file_sync(path.text) && file_sync(parent.text)
               ? SAEW_OK
               : error_set(error, SAEW_STORAGE, "%s: %s", path.text, strerror(errno));
}

void aside_folders_read(const struct directory *directory, struct service *service)
{
    DIR *listing = opendir(directory_path(directory, SET_ASIDE_FOLDER).text);
    if (listing || errno == ENOENT)
        set_aside_clear(&service->set_aside);
    if (!listing)
        return;
    for (const struct dirent *file = NULL; (file = readdir(listing));) {
        const saew_name name = name_of(file->d_name);
        if (is_model_name(name) && !registry_find(&service->models, name))
            set_aside_add(&service->set_aside, name);
    }
    closedir(listing);
}
