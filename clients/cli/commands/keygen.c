/* saew keygen: a CURVE key pair, as ZeroMQ certificates. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/cli/output.h"
#include "clients/client/link.h"
#include "commands.h"

/* With no `secret_key`, this is the file that anyone may read. No file is ever overwritten. */
static int write_certificate(const char *path, const char *public_key, const char *secret_key,
                             saew_error *error)
{
    const mode_t mode = S_IRUSR | S_IWUSR | (secret_key ? 0 : S_IRGRP | S_IROTH);
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0)
        return error_set(error, SAEW_STORAGE, "cannot create %s: %s", path, strerror(errno));
    const bool written =
        dprintf(file, "# A %s key for saewd.\ncurve\n    public-key = \"%s\"\n",
                secret_key ? "SECRET" : "public", public_key) > 0 &&
        (!secret_key || dprintf(file, "    secret-key = \"%s\"\n", secret_key) > 0) && !fsync(file);
    int code = SAEW_OK;
    if (!written) {
        code = error_set(error, SAEW_STORAGE, "cannot write %s: %s", path, strerror(errno));
        unlink(path);
    }
    close(file);
    return code;
}

static int run(const arguments *given, saew_error *error)
{
    char public_key[WIRE_KEY_LENGTH + 1];
    char secret_key[WIRE_KEY_LENGTH + 1];
    if (zmq_curve_keypair(public_key, secret_key) != 0)
        return error_set(error, SAEW_INVALID, "cannot make keys: %s", zmq_strerror(errno));
    char secret_path[PATH_MAX];
    char public_path[PATH_MAX];
    const char *name = given->operands[0];
    if (!*name || snprintf(secret_path, PATH_MAX, "%s.key", name) >= PATH_MAX ||
        snprintf(public_path, PATH_MAX, "%s.pub", name) >= PATH_MAX)
        return error_set(error, USAGE_ERROR, "NAME is empty or too long");
    int code = write_certificate(secret_path, public_key, secret_key, error);
    if (!code && (code = write_certificate(public_path, public_key, NULL, error)))
        unlink(secret_path);
    if (code)
        return code;
    note("wrote %s, which is secret, and %s", secret_path, public_path);
    puts(public_key);
    return SAEW_OK;
}

const command keygen_command = {
    .name = "keygen",
    .summary = "make a key pair for a daemon or a client",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .description = "Writes NAME.key, which only its owner can read, and NAME.pub. It overwrites "
                   "nothing. It prints the public key, for the daemon's list of clients, where "
                   "each line is a role (read-only, writer or admin), a key and a label.",
    .example = "saew keygen server\n"
               "echo \"writer $(saew keygen alice) alice\" >> clients\n"
               "saewd --key server.key --clients clients &\n"
               "saew status --key alice.key --server-key server.pub",
    .run = run,
};
