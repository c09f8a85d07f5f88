#include "replacing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int cannot_write(const replacing *out, saew_error *error)
{
    return error_set(error, SAEW_STORAGE, "cannot write %s: %s", out->path, strerror(errno));
}

int replacing_begin(replacing *out, const char *path, saew_error *error)
{
    *out = (replacing){.path = path};
    struct stat status;
    if (!stat(path, &status) && !S_ISREG(status.st_mode))
        return error_set(error, SAEW_INVALID, "%s is not a regular file", path);
    char *temporary = NULL;
    if (asprintf(&temporary, "%s.XXXXXX", path) < 0)
        return error_no_memory(error);
    const int descriptor = mkstemp(temporary);
    if (descriptor < 0) {
        free(temporary);
        return cannot_write(out, error);
    }
    out->temporary = temporary;
    out->file = fdopen(descriptor, "w");
    return out->file ? SAEW_OK : cannot_write(out, error);
}

int replacing_write(replacing *out, const void *bytes, size_t size, saew_error *error)
{
    return fwrite(bytes, 1, size, out->file) == size ? SAEW_OK : cannot_write(out, error);
}

int replacing_end(replacing *out, int code, saew_error *error)
{
    if (!code && (fflush(out->file) != 0 || fsync(fileno(out->file)) != 0))
        code = cannot_write(out, error);
    if (out->file && fclose(out->file) != 0 && !code)
        code = cannot_write(out, error);
    if (!code && rename(out->temporary, out->path) != 0)
        code = cannot_write(out, error);
    if (code && out->temporary)
        unlink(out->temporary);
    free(out->temporary);
    return code;
}
