#include "daemon/replication/download.h"

#include <unistd.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/store/replica.h"

static struct path path_of(const struct download *download)
{
    return directory_path(&download->compactor->store->directory, "download.tmp");
}

void download_end(struct download *download)
{
    if (download->file)
        fclose(download->file);
    unlink(path_of(download).text);
    download->compactor->is_paused = false;
    *download = (struct download){.compactor = download->compactor};
}

int download_take(struct download *download, const struct parcel *parcel, saew_error *error)
{
    if (parcel->offset == 0) {
        download_end(download);
        download->file = fopen(path_of(download).text, "we");
        download->about = *parcel;
        download->about.release = download->about.data = (saew_name){0};
        download->compactor->is_paused = true;
    }
    if (parcel->offset != download->fetched)
        return SAEW_OK;
    const saew_name data = parcel->data;
    if (!download->file || fwrite(data.text, 1, data.length, download->file) != data.length ||
        fflush(download->file) != 0)
        return error_set(error, SAEW_STORAGE, "cannot keep its snapshot: %s", strerror(errno));
    download->fetched += data.length;
    return SAEW_OK;
}

bool download_is_ready(const struct download *download)
{
    return download->file && download->fetched == download->about.size &&
           !download->compactor->busy;
}

int download_install(struct download *download, uint64_t term, saew_error *error)
{
    struct store *store = download->compactor->store;
    char aside[LONGEST_MODEL_NAME];
    snprintf(aside, sizeof aside, "%ju-%ju-%ju", (uintmax_t)term, (uintmax_t)store->chain.number,
             (uintmax_t)store->generation);
    const bool diverged = download->about.diverged;
    const int code = replica_install(store, path_of(download).text, diverged ? aside : NULL, error);
    if (code)
        return error_wrap(error, code, "cannot take its snapshot");
    if (diverged)
        log_print(LOG_WARNING,
                  "held changes that the primary lacks, so its state is set aside in "
                  "%s/" DIVERGED_FOLDER "/%s",
                  store->directory.path, aside);
    log_print(LOG_INFO, "took the primary's snapshot of %ju bytes, at position %ju",
              (uintmax_t)download->fetched, (uintmax_t)store->chain.number);
    return SAEW_OK;
}
