#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "commands/commands.h"
#include "files.h"
#include "output.h"
#include "settings.h"

enum {
    EXIT_USAGE = 2,
};

static const command *const commands[] = {
    &demo_command,
    &create_command,
    &feed_command,
    &predict_command,
    &eval_command,
    &get_command,
    &watch_command,
    &serve_command,
    &status_command,
    &drop_command,
    &copy_command,
    &save_command,
    &load_command,
    &backup_command,
    &promote_command,
    &keygen_command,
    &fit_command,
    &tune_command,
    NULL,
};

static int run(const command *chosen, int argc, char **argv, saew_error *error)
{
    arguments given;
    int code = arguments_parse(&given, chosen, argc, argv, error);
    if (!code && argument_given(&given, "help"))
        help_command(stdout, chosen);
    else if (!code)
        code = chosen->run(&given, error);
    arguments_free(&given);
    return code;
}

static const command *find_command(const char *name)
{
    const command *const *candidate = commands;
    while (*candidate && strcmp((*candidate)->name, name) != 0)
        candidate++;
    return *candidate;
}

int main(int argc, char **argv)
{
    settings_describe();
    /* All text is UTF-8, and numbers are written the same way everywhere. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    if (argc < 2) {
        help_overview(stderr, commands);
        return EXIT_USAGE;
    }
    (void)setvbuf(stderr, NULL, _IOLBF, 0);
    file_options_init();
    saew_error error = {0};
    int code = SAEW_OK;
    const command *chosen = find_command(argv[1]);
    if (chosen)
        code = run(chosen, argc - 1, argv + 1, &error);
    else if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
        help_overview(stdout, commands);
    else if (!strcmp(argv[1], "--version"))
        puts("saew " PACKAGE_VERSION);
    else
        code = error_set(&error, USAGE_ERROR, "unknown command '%s'", argv[1]);
    if (!code)
        code = output_flush(&error);
    if (!code)
        return EXIT_SUCCESS;
    note("%s", error.message);
    if (code != USAGE_ERROR)
        return EXIT_FAILURE;
    fprintf(stderr, "Try 'saew %s%s--help'.\n", chosen ? chosen->name : "", chosen ? " " : "");
    return EXIT_USAGE;
}
