#include "daemon/config/arguments.h"

#include <getopt.h>
#include <stdlib.h>

#include "daemon/base/log.h"
#include "daemon/config/places.h"

/* Those that are no setting, and the zeros that end the list. */
#define MOST_FLAGS (MOST_SETTINGS + 5)

enum flag {
    FLAG_CONFIG = 'c',
    FLAG_HELP = 'h',
    FLAG_CHECK = 256,
    FLAG_VERSION,
    FLAG_SETTING,
};

static void print_help(void)
{
    puts("usage: saewd [--config FILE] [--check-config] [SETTING]...\n"
         "Learns sparse linear models from streams of gradients or examples.\n\n"
         "  --config FILE                read settings from an INI file; flags override it\n"
         "  --check-config               check the settings and the key files, then exit\n"
         "  --help, --version\n\n"
         "Settings, with their defaults. Each is also a key of the INI file.");
    config_print_help(stdout);
    puts("\nExample: saewd --http 7619");
}

static void list_flags(struct option flags[MOST_FLAGS])
{
    size_t count = 0;
    flags[count++] = (struct option){"config", required_argument, NULL, FLAG_CONFIG};
    flags[count++] = (struct option){"check-config", no_argument, NULL, FLAG_CHECK};
    flags[count++] = (struct option){"help", no_argument, NULL, FLAG_HELP};
    flags[count++] = (struct option){"version", no_argument, NULL, FLAG_VERSION};
    bool is_switch = false;
    const char *name = NULL;
    for (int i = 0; (name = config_name((size_t)i, &is_switch)); i++)
        flags[count++] = (struct option){name, is_switch ? optional_argument : required_argument,
                                         NULL, FLAG_SETTING + i};
    flags[count] = (struct option){0};
}

static enum action exit_with(int code, int *status)
{
    if (code == EXIT_USAGE)
        fputs("Try 'saewd --help'.\n", stderr);
    *status = code;
    return ACTION_EXIT;
}

/* The first pass takes all that is not a setting, so that settings override the file. */
static enum action read_actions(int argc, char **argv, const struct option *flags,
                                const char **path, int *status)
{
    enum action action = ACTION_SERVE;
    for (int flag = 0; (flag = getopt_long(argc, argv, "c:h", flags, NULL)) != -1;) {
        if (flag == FLAG_CONFIG) {
            *path = optarg;
        } else if (flag == FLAG_CHECK) {
            action = ACTION_CHECK;
        } else if (flag == FLAG_HELP) {
            print_help();
            return exit_with(EXIT_SUCCESS, status);
        } else if (flag == FLAG_VERSION) {
            puts(PACKAGE_STRING);
            return exit_with(EXIT_SUCCESS, status);
        } else if (flag < FLAG_SETTING) {
            return exit_with(EXIT_USAGE, status);
        }
    }
    if (optind < argc) {
        log_print(LOG_ERR, "unexpected argument '%s'", argv[optind]);
        return exit_with(EXIT_USAGE, status);
    }
    return action;
}

static int read_settings(int argc, char **argv, const struct option *flags, struct config *config,
                         saew_error *error)
{
    int code = SAEW_OK;
    int found = 0;
    optind = 0;
    for (int flag = 0; !code && (flag = getopt_long(argc, argv, "c:h", flags, &found)) != -1;)
        if (flag >= FLAG_SETTING)
            code = config_set(config, flags[found].name, optarg ? optarg : "yes", error);
    return code;
}

enum action arguments_parse(int argc, char **argv, struct config *config, int *status)
{
    struct option flags[MOST_FLAGS];
    list_flags(flags);
    *config = (struct config){0};
    const char *path = NULL;
    const enum action action = read_actions(argc, argv, flags, &path, status);
    if (action == ACTION_EXIT)
        return action;
    saew_error error;
    if (config_defaults(config, &error) || (path && config_read(config, path, &error))) {
        log_print(LOG_ERR, "%s", error.message);
        return exit_with(EXIT_FAILURE, status);
    }
    if (read_settings(argc, argv, flags, config, &error)) {
        log_print(LOG_ERR, "--%s", error.message);
        return exit_with(EXIT_USAGE, status);
    }
    if (places_choose(config, &error)) {
        log_print(LOG_ERR, "%s", error.message);
        return exit_with(EXIT_FAILURE, status);
    }
    return action;
}
