#include "daemon/replication/terms.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>
#include <xxhash.h>

#include "base/error.h"
#include "model/host.h"

struct stored_terms {
    struct terms terms;
    uint64_t checksum;
};

static uint64_t checksum_of(const struct terms *terms)
{
    return XXH3_64bits(terms, sizeof *terms);
}

uint64_t terms_random(void)
{
    uint64_t bits = 0;
    if (uv_random(NULL, NULL, &bits, sizeof bits, 0, NULL) != 0)
        bits = uv_hrtime() << 1;
    return bits >> 1 | 1;
}

static int read_file(struct terms *terms, const char *path, saew_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? SAEW_OK
                               : error_set(error, SAEW_STORAGE, "%s: %s", path, strerror(errno));
    struct stored_terms stored;
    const bool whole = fread(&stored, sizeof stored, 1, file) == 1;
    fclose(file);
    if (!whole || stored.checksum != checksum_of(&stored.terms))
        return error_set(error, SAEW_STORAGE,
                         "%s is damaged. Delete it, and start with --follow if there is another "
                         "primary",
                         path);
    *terms = stored.terms;
    return SAEW_OK;
}

int terms_read(struct terms *terms, const struct directory *directory, saew_error *error)
{
    *terms = (struct terms){.id = terms_random(), .leads = 1};
    const int code = read_file(terms, directory_path(directory, TERMS_FILE).text, error);
    const char *kernel = model_kernel_name();
    const uint64_t build = XXH3_64bits_withSeed(
        kernel, strlen(kernel), XXH3_64bits(PACKAGE_VERSION, strlen(PACKAGE_VERSION)));
    if (terms->build != build)
        terms->lineage = terms_random();
    terms->build = build;
    return code;
}

int terms_write(const struct terms *terms, const struct directory *directory, saew_error *error)
{
    const struct path draft = directory_path(directory, TERMS_FILE ".tmp");
    const struct path path = directory_path(directory, TERMS_FILE);
    const struct stored_terms stored = {*terms, checksum_of(terms)};
    FILE *file = fopen(draft.text, "we");
    const bool written = file && fwrite(&stored, sizeof stored, 1, file) == 1;
    const int code = !file || fclose(file) != 0 || !written
                         ? error_set(error, SAEW_STORAGE, "%s", strerror(errno))
                         : directory_install(directory, draft.text, path.text, error);
    return code ? error_wrap(error, code, "cannot write %s", path.text) : SAEW_OK;
}
