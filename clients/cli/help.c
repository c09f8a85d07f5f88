/* The layout of --help. The man page and the bash completion are made from this text. */
#include "command.h"

#include <string.h>

enum {
    PAGE_WIDTH = 80,
    HELP_COLUMN = 26,
};

/* Fills lines from `indent`, where the cursor already stands, to the page's edge. */
static void print_wrapped(FILE *out, const char *text, int indent)
{
    int column = indent;
    while (*text) {
        const int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > PAGE_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = fprintf(out, "\n\n%*s", indent, "") - 2;
        text += *text != '\0';
    }
    fputc('\n', out);
}

static void print_option(FILE *out, const option_spec *spec)
{
    int column = fprintf(out, "  --%s", spec->name);
    if (spec->value)
        column += fprintf(out, " %s", spec->value);
    if (column + 2 > HELP_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    print_wrapped(out, spec->help, HELP_COLUMN);
}

void help_command(FILE *out, const command *chosen)
{
    fprintf(out, "Usage: saew %s %s%s[OPTIONS]\n\n", chosen->name, chosen->operands,
            *chosen->operands ? " " : "");
    print_wrapped(out, chosen->description, 0);
    fputs("\nOptions:\n", out);
    for (size_t group = 0; group < MAX_OPTION_GROUPS && chosen->options[group]; group++)
        for (const option_spec *spec = chosen->options[group]; spec->name; spec++)
            print_option(out, spec);
    print_option(out, &(option_spec){"help", OPTION_FLAG, NULL, "show this help"});
    fputs("\nExample:\n", out);
    for (const char *line = chosen->example; *line; line += *line == '\n') {
        const int length = (int)strcspn(line, "\n");
        fprintf(out, "  %.*s\n", length, line);
        line += length;
    }
}

void help_overview(FILE *out, const command *const *commands)
{
    fputs("Usage: saew COMMAND [ARGUMENTS]\n\n"
          "Finds the few features that matter in a stream, with the saewd daemon or alone.\n"
          "\nCommands:\n",
          out);
    for (; *commands; commands++)
        fprintf(out, "  %-9s %s\n", (*commands)->name, (*commands)->summary);
    fputs("\nOptions:\n"
          "  --version   show the version\n"
          "  --help      show this help; 'saew COMMAND --help' describes one command\n"
          "\nExample:\n"
          "  saew fit sales.csv --target revenue\n",
          out);
}
