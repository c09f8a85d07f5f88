#include "command.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/size.h"

enum {
    MAX_OPTIONS = 64,
    /* getopt_long() returns an option's place in its table plus this, clear of any character. */
    FIRST_OPTION = 256,
};

static const option_spec help_option = {"help", OPTION_FLAG, NULL, NULL};
static const option_spec auto_cross_option = {AUTO_CROSS, OPTION_FLAG, NULL, NULL};

typedef struct option_table {
    struct option entries[MAX_OPTIONS + 1];
    const option_spec *specs[MAX_OPTIONS];
    int size;
} option_table;

static void table_add(option_table *table, const option_spec *spec)
{
    if (table->size == MAX_OPTIONS)
        abort();
    const int takes = spec->kind == OPTION_FLAG ? no_argument : required_argument;
    table->entries[table->size] = (struct option){spec->name, takes, 0, FIRST_OPTION + table->size};
    table->specs[table->size++] = spec;
}

bool parse_count(const char *text, uint64_t *count)
{
    if (!*text || text[strspn(text, "0123456789")])
        return false;
    *count = strtoull(text, NULL, 10);
    return *count <= INT64_MAX;
}

/* A plain number is itself. With an ending that is no unit, the result is 0. */
static double parse_size(const char *text)
{
    char *ending = NULL;
    const double number = strtod(text, &ending);
    return number * (double)size_unit(ending);
}

static bool is_number(const char *text)
{
    char *end = NULL;
    return isfinite(strtod(text, &end)) && end != text && !*end;
}

static bool is_choice(const char *text, const char *choices)
{
    for (const char *word = choices;; word++) {
        const size_t length = strcspn(word, "|");
        if (strlen(text) == length && !strncmp(text, word, length))
            return true;
        word += length;
        if (!*word)
            return false;
    }
}

static int check_value(const option_spec *spec, const char *text, saew_error *error)
{
    uint64_t count = 0;
    const char *wanted = NULL;
    if (spec->kind == OPTION_CHOICE && !is_choice(text, spec->value))
        wanted = spec->value;
    else if (spec->kind == OPTION_NUMBER && !is_number(text))
        wanted = "a number";
    else if (spec->kind == OPTION_COUNT && !parse_count(text, &count))
        wanted = "a whole number";
    else if (spec->kind == OPTION_SIZE && !(parse_size(text) > 0))
        wanted = "a number of bytes, or of K, M, G or T";
    if (wanted)
        return error_set(error, USAGE_ERROR, "--%s takes %s, not '%s'", spec->name, wanted, text);
    return SAEW_OK;
}

/* getopt_long() accepts abbreviations. We do not, as a later option could make one ambiguous. */
static int check_spelling(const option_spec *spec, const char *word, saew_error *error)
{
    if (strcspn(word + 2, "=") == strlen(spec->name))
        return SAEW_OK;
    return error_set(error, USAGE_ERROR, "unknown option '%s'; did you mean --%s?", word,
                     spec->name);
}

static int refuse_option(int found, const char *word, saew_error *error)
{
    if (found == ':')
        return error_set(error, USAGE_ERROR, "%s needs a value", word);
    if (optopt >= FIRST_OPTION)
        return error_set(error, USAGE_ERROR, "'%s': this option takes no value", word);
    return error_set(error, USAGE_ERROR, "unknown option '%s'", word);
}

static bool join_list(const arguments *given, given_option *option)
{
    const char *earlier = argument_text(given, option->spec->name, NULL);
    if (option->spec->kind != OPTION_LIST || !earlier)
        return true;
    if (asprintf(&option->joined, "%s\n%s", earlier, option->text) < 0)
        return false;
    option->text = option->joined;
    return true;
}

static int read_words(arguments *given, const option_table *table, int argc, char **argv,
                      saew_error *error)
{
    for (;;) {
        const char *word = argv[optind];
        /* The leading '-' keeps the words in order, and the ':' keeps getopt from printing. */
        const int found = getopt_long(argc, argv, "-:h", table->entries, NULL);
        if (found == -1)
            break;
        if (found == 1) {
            given->operands[given->operand_count++] = optarg;
        } else if (found == 'h') {
            given->options[given->option_count++] = (given_option){&help_option, "", NULL};
        } else if (found < FIRST_OPTION) {
            return refuse_option(found, word, error);
        } else {
            given_option option = {table->specs[found - FIRST_OPTION], optarg ? optarg : "", NULL};
            if (check_spelling(option.spec, word, error) ||
                check_value(option.spec, option.text, error))
                return USAGE_ERROR;
            if (!strcmp(option.spec->name, "cross") && !strcasecmp(option.text, "auto"))
                option.spec = &auto_cross_option;
            if (!join_list(given, &option))
                return error_no_memory(error);
            given->options[given->option_count++] = option;
        }
    }
    while (optind < argc)
        given->operands[given->operand_count++] = argv[optind++];
    return SAEW_OK;
}

int arguments_parse(arguments *given, const command *chosen, int argc, char **argv,
                    saew_error *error)
{
    /* A word such as -hhh holds several options. */
    size_t room = 1;
    for (int i = 0; i < argc; i++)
        room += strlen(argv[i]) + 1;
    *given = (arguments){.operands = calloc(room, sizeof *given->operands),
                         .options = calloc(room, sizeof *given->options)};
    if (!given->operands || !given->options)
        return error_no_memory(error);
    option_table table = {0};
    table_add(&table, &help_option);
    for (size_t group = 0; group < MAX_OPTION_GROUPS && chosen->options[group]; group++)
        for (const option_spec *spec = chosen->options[group]; spec->name; spec++)
            table_add(&table, spec);
    const int code = read_words(given, &table, argc, argv, error);
    if (code || argument_given(given, "help"))
        return code;
    if (given->operand_count < chosen->min_operands)
        return error_set(error, USAGE_ERROR, "expected %s", chosen->operands);
    if (given->operand_count > chosen->max_operands)
        return error_set(error, USAGE_ERROR, "unexpected argument '%s'",
                         given->operands[chosen->max_operands]);
    return SAEW_OK;
}

void arguments_free(arguments *given)
{
    for (size_t i = 0; i < given->option_count; i++)
        free(given->options[i].joined);
    free(given->operands);
    free(given->options);
}

const char *argument_next(const arguments *given, const char *name, size_t *position)
{
    while (*position < given->option_count) {
        const given_option *option = &given->options[(*position)++];
        if (!strcmp(option->spec->name, name))
            return option->text;
    }
    return NULL;
}

const char *argument_text(const arguments *given, const char *name, const char *otherwise)
{
    size_t position = 0;
    const char *last = otherwise;
    for (const char *text; (text = argument_next(given, name, &position));)
        last = text;
    return last;
}

bool argument_given(const arguments *given, const char *name)
{
    return argument_text(given, name, NULL) != NULL;
}

double argument_number(const arguments *given, const char *name, double otherwise)
{
    const char *text = argument_text(given, name, NULL);
    return text ? parse_size(text) : otherwise;
}

uint64_t argument_count(const arguments *given, const char *name, uint64_t otherwise)
{
    const char *text = argument_text(given, name, NULL);
    return text ? strtoull(text, NULL, 10) : otherwise;
}
