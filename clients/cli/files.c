#include "files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "output.h"

enum {
    MAX_FILE_OPTIONS = 24,
};

option_spec file_options[MAX_FILE_OPTIONS + 1];

void file_options_init(void)
{
    for (size_t i = 0; reader_flags[i].name; i++) {
        const struct reader_flag *flag = &reader_flags[i];
        if (i == MAX_FILE_OPTIONS)
            abort();
        const option_kind kind = flag->repeats    ? OPTION_LIST
                                 : flag->argument ? OPTION_TEXT
                                                  : OPTION_FLAG;
        file_options[i] = (option_spec){flag->name, kind, flag->argument, flag->help};
    }
}

static void print_note(void *context, const char *text)
{
    (void)context;
    note("%s", text);
}

struct reader_options file_options_given(const arguments *given)
{
    struct reader_options options = {.loss = argument_text(given, "loss", NULL),
                                     .note = print_note};
    for (const struct reader_flag *flag = reader_flags; flag->name; flag++)
        *(const char **)((char *)&options + flag->offset) = argument_text(given, flag->name, NULL);
    return options;
}

double file_fraction(struct reader_counts counts)
{
    return counts.size ? (double)counts.bytes / (double)counts.size : -1;
}

void file_note_left_out(struct reader_counts counts)
{
    if (counts.skipped)
        note("skipped %" PRIu64 " bad row%s", counts.skipped, plural(counts.skipped));
    if (counts.unlabelled)
        note("left out %" PRIu64 " row%s with no label", counts.unlabelled,
             plural(counts.unlabelled));
}

void file_note_terminal(void)
{
    if (isatty(STDIN_FILENO))
        note("reading rows from the terminal; end them with Ctrl-D");
}
