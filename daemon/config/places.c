#include "daemon/config/places.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "common/wire/wire.h"

/* The first of the paths that systemd lists in a variable, or else nothing. */
static bool path_in(const char *variable, const char *below, struct wire_path *path)
{
    const char *list = getenv(variable);
    return list && *list == '/' &&
           snprintf(path->text, sizeof path->text, "%.*s%s", (int)strcspn(list, ":"), list, below) <
               (int)sizeof path->text;
}

static int choose_state(struct config *config, saew_error *error)
{
    if (config->in_memory && config->state_dir)
        return error_set(error, SAEW_INVALID, "in-memory keeps nothing, so it takes no state-dir");
    if (config->in_memory || config->state_dir)
        return SAEW_OK;
    struct wire_path path;
    if (!path_in("STATE_DIRECTORY", "", &path) && !path_in("XDG_STATE_HOME", "/saewd", &path) &&
        !path_in("HOME", "/.local/state/saewd", &path))
        return error_set(error, SAEW_INVALID, "HOME is not set: give --state-dir or --in-memory");
    config->state_is_default = true;
    return config_set(config, "state-dir", path.text, error);
}

static int choose_socket(struct config *config, char **endpoint, const char *socket,
                         saew_error *error)
{
    if (*endpoint)
        return SAEW_OK;
    struct wire_path folder;
    if (!path_in("RUNTIME_DIRECTORY", "", &folder) && !wire_user_folder(&folder))
        return error_set(error, SAEW_INVALID,
                         "neither XDG_RUNTIME_DIR nor HOME is set: give --listen and --publish");
    if (asprintf(endpoint, WIRE_IPC "%s/%s", folder.text, socket) < 0) {
        *endpoint = NULL;
        return error_no_memory(error);
    }
    config->default_socket = *endpoint + strlen(WIRE_IPC);
    return SAEW_OK;
}

int places_choose(struct config *config, saew_error *error)
{
    int code = choose_state(config, error);
    if (!code)
        code = choose_socket(config, &config->listen, WIRE_REQUESTS, error);
    return code ? code : choose_socket(config, &config->publish, WIRE_ESTIMATES, error);
}

static int make_folders_above(const char *path, saew_error *error)
{
    for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        struct wire_path folder;
        snprintf(folder.text, sizeof folder.text, "%.*s", (int)(end - path), path);
        if (mkdir(folder.text, S_IRWXU) != 0 && errno != EEXIST)
            return error_set(error, SAEW_STORAGE, "cannot make %s: %s", folder.text,
                             strerror(errno));
    }
    return SAEW_OK;
}

int places_make(const struct config *config, saew_error *error)
{
    const int code = config->state_is_default ? make_folders_above(config->state_dir, error) : 0;
    return code || !config->default_socket ? code
                                           : make_folders_above(config->default_socket, error);
}
