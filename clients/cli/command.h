/* What a command of `saew` is made of, and how it reads its arguments. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/* Beside the codes of saew.h: the command line itself is wrong, and the exit status is 2. */
enum {
    USAGE_ERROR = -1,
};

typedef enum option_kind {
    OPTION_FLAG,
    OPTION_TEXT,   /* any text */
    OPTION_LIST,   /* any text; its last value is all its values, joined by line breaks */
    OPTION_CHOICE, /* one of the words of `value`, which is "this|that" */
    OPTION_NUMBER, /* a finite real */
    OPTION_COUNT,  /* a whole number, 0 or more */
    OPTION_SIZE,   /* bytes, or a number of K, M, G or T; argument_number() gives the bytes */
} option_kind;

/* An option group is an array of these that ends with {0}. */
typedef struct option_spec {
    const char *name; /* without the dashes */
    option_kind kind;
    const char *value; /* what --help calls the value; NULL for a flag */
    const char *help;
} option_spec;

typedef struct given_option {
    const option_spec *spec;
    const char *text;
    char *joined; /* behind `text`, for a list that was repeated */
} given_option;

/* A parsed command line. The options' values have been checked against their kinds. */
typedef struct arguments {
    char **operands;
    size_t operand_count;
    given_option *options;
    size_t option_count;
} arguments;

enum {
    MAX_OPTION_GROUPS = 5,
};

typedef struct command {
    const char *name;
    const char *summary;
    const char *operands; /* as in the usage line */
    size_t min_operands;
    size_t max_operands;
    const char *description; /* --help wraps it; a newline starts a paragraph */
    const char *example;     /* whole command lines, separated by newlines */
    const option_spec *options[MAX_OPTION_GROUPS];
    /* Returns 0, or a code that it has put in `error`, whose message main() prints. */
    int (*run)(const arguments *given, saew_error *error);
} command;

/* argv[0] is the command's name. `given` is to be freed whatever the result. */
int arguments_parse(arguments *given, const command *chosen, int argc, char **argv,
                    saew_error *error);
void arguments_free(arguments *given);

/* `--cross auto` is for the model, and `--cross A,B` for the reader, so it counts as this flag. */
#define AUTO_CROSS "cross auto"

/* Whether the option was given, and its last value. */
bool argument_given(const arguments *given, const char *name);
const char *argument_text(const arguments *given, const char *name, const char *otherwise);
double argument_number(const arguments *given, const char *name, double otherwise);
uint64_t argument_count(const arguments *given, const char *name, uint64_t otherwise);

/* The values of a repeated option, in order, then NULL. `*position` starts at 0. */
const char *argument_next(const arguments *given, const char *name, size_t *position);

/* Reads text that is all decimal digits and fits 63 bits. */
bool parse_count(const char *text, uint64_t *count);

/* `commands` ends with NULL. */
void help_overview(FILE *out, const command *const *commands);
void help_command(FILE *out, const command *chosen);

#endif
