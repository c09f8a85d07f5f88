#include "daemon/config/settings.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <syslog.h>

#include "base/error.h"
#include "common/cgroup.h"
#include "common/size.h"
#include "daemon/base/units.h"

/* The default max-memory is usable memory / MEMORY_SHARE: a snapshot's fork may copy the models. */
#define MEMORY_SHARE 2
/* ZeroMQ counts queues in an int, and timers must not overflow. */
#define LARGEST_NUMBER INT32_MAX
/* SQLite holds at most 10^9 bytes in a row. */
#define LARGEST_MESSAGE (512 * MIB)
/* A refit of many features takes most of this, however few rows it is left with. */
#define LEAST_REFIT_MEMORY (16 * MIB)
#define LARGEST_SIZE ((uint64_t)1 << 60)

enum kind {
    TEXT,
    SWITCH,
    NUMBER,
    SIZE,
    LEVEL,
};

#define AT(member) offsetof(struct config, member)

/* An entry makes a key of the file, a flag, a default and a line of --help. */
static const struct setting {
    const char *name, *argument;
    enum kind kind;
    size_t offset;
    const char *initial;
    uint64_t least, most;
    const char *help;
} settings[] = {
    {"listen", "ENDPOINT", TEXT, AT(listen), NULL, 0, 0,
     "where requests arrive (a private socket)"},
    {"publish", "ENDPOINT", TEXT, AT(publish), NULL, 0, 0,
     "where estimates leave (a private socket)"},
    {"http", "HOST:PORT", TEXT, AT(http), NULL, 0, 0, "serve /healthz, /metrics and a live page"},
    {"http-hosts", "NAME,...", TEXT, AT(http_hosts), NULL, 0, 0, "more names that HTTP answers to"},
    {"http-password", "FILE", TEXT, AT(http_password), NULL, 0, 0,
     "what HTTP asks of its visitors"},
    {"publish-interval", "MS", NUMBER, AT(publish_interval), "100", 1, LARGEST_NUMBER,
     "least time between a model's estimates"},
    {"heartbeat", "MS", NUMBER, AT(heartbeat), "5000", 1, LARGEST_NUMBER,
     "most time between a model's estimates"},
    {"log-level", "LEVEL", LEVEL, AT(log_level), "info", 0, 0, "error, warning, info or debug"},
    {"state-dir", "DIR", TEXT, AT(state_dir), NULL, 0, 0,
     "where models are kept (saewd in ~/.local/state)"},
    {"in-memory", "", SWITCH, AT(in_memory), NULL, 0, 0,
     "keep nothing: models end with the process"},
    {"fsync", "", SWITCH, AT(fsync), "yes", 0, 0, "replies wait for the disk, unless --fsync=no"},
    {"snapshot-bytes", "SIZE", SIZE, AT(snapshot_bytes), "256M", KIB, LARGEST_SIZE,
     "journal that calls for a snapshot"},
    {"snapshot-interval", "SECONDS", NUMBER, AT(snapshot_interval), "60", 1, LARGEST_NUMBER,
     "age of a change that calls for a snapshot"},
    {"discard-old-gradients", "", SWITCH, AT(discard_old_gradients), NULL, 0, 0,
     "open a journal from before 0.4 without its gradients"},
    {"follow", "ENDPOINT,...", TEXT, AT(follow), NULL, 0, 0, "be a standby of the primary there"},
    {"follow-key", "FILE", TEXT, AT(follow_key), NULL, 0, 0, "a standby's own secret key"},
    {"primary-key", "FILE", TEXT, AT(primary_key), NULL, 0, 0, "and its primary's public key"},
    {"min-standbys", "N", NUMBER, AT(min_standbys), "0", 0, MOST_STANDBYS,
     "that must hold a change before its reply"},
    {"standby-timeout", "MS", NUMBER, AT(standby_timeout), "5000", 1, LARGEST_NUMBER,
     "how long a reply waits for them"},
    {"key", "FILE", TEXT, AT(key), NULL, 0, 0, "the daemon's secret key; turns encryption on"},
    {"clients", "FILE", TEXT, AT(clients), NULL, 0, 0, "the clients' roles and public keys"},
    {"allow-unauthenticated", "", SWITCH, AT(allow_unauthenticated), NULL, 0, 0,
     "bind beyond loopback without keys"},
    {"max-message", "SIZE", SIZE, AT(max_message), "64M", KIB, LARGEST_MESSAGE, "a request's size"},
    {"max-items", "N", NUMBER, AT(max_items), "4194304", 64, LARGEST_NUMBER,
     "values in a request, outside packed arrays"},
    {"max-name", "SIZE", SIZE, AT(max_name), "1024", 1, LARGEST_MESSAGE, "a feature's name"},
    {"max-models", "N", NUMBER, AT(max_models), "1024", 1, LARGEST_NUMBER, "models at once"},
    {"max-coordinates", "N", NUMBER, AT(max_coordinates), "50000000", 1, LARGEST_NUMBER,
     "coordinates of a model"},
    {"max-producers", "N", NUMBER, AT(max_producers), "65536", 1, LARGEST_NUMBER,
     "producers of a model"},
    {"max-memory", "SIZE", SIZE, AT(max_memory), NULL, KIB, LARGEST_SIZE,
     "all models together (half of the memory)"},
    {"max-work", "N", NUMBER, AT(max_work), "1000000000", 1, LARGEST_SIZE,
     "weights that one request may update"},
    {"max-unread", "SIZE", SIZE, AT(max_unread), "64M", KIB, LARGEST_SIZE,
     "replies waiting for one client"},
    {"receive-queue", "N", NUMBER, AT(receive_queue), "256", 1, LARGEST_NUMBER,
     "requests read ahead from one client"},
    {"publish-queue", "N", NUMBER, AT(publish_queue), "256", 1, LARGEST_NUMBER,
     "estimates waiting for one subscriber"},
    {"producer-idle", "SECONDS", NUMBER, AT(producer_idle), "604800", 1, LARGEST_NUMBER,
     "silence that forgets a producer"},
    {"refit-cpu", "PERCENT", NUMBER, AT(refit_cpu), "25", 0, 100,
     "of one core; 0 refits only on request"},
    {"refit-memory", "SIZE", SIZE, AT(refit_memory), "512M", LEAST_REFIT_MEMORY, LARGEST_SIZE,
     "a running refit"},
};

_Static_assert(COUNT_OF(settings) <= MOST_SETTINGS, "the list of flags must hold every setting");

static void *member_of(struct config *config, const struct setting *setting)
{
    return (char *)config + setting->offset;
}

static int set_text(char **text, const char *value, saew_error *error)
{
    free(*text);
    *text = *value ? strdup(value) : NULL;
    return *text || !*value ? SAEW_OK : error_no_memory(error);
}

static int find_word(const char *value, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] && strcasecmp(value, words[i]) == 0)
            return (int)i;
    return -1;
}

static int set_switch(bool *on, const char *value, saew_error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    const int found = find_word(value, words, COUNT_OF(words));
    if (found < 0)
        return error_set(error, SAEW_INVALID, "must be yes or no, not '%s'", value);
    *on = found % 2;
    return SAEW_OK;
}

static int set_level(int *level, const char *value, saew_error *error)
{
    static const char *const words[] = {
        [LOG_ERR] = "error", [LOG_WARNING] = "warning", [LOG_INFO] = "info", [LOG_DEBUG] = "debug"};
    *level = find_word(value, words, COUNT_OF(words));
    if (*level < 0)
        return error_set(error, SAEW_INVALID, "must be error, warning, info or debug, not '%s'",
                         value);
    return SAEW_OK;
}

static int set_number(uint64_t *number, const struct setting *setting, const char *value,
                      saew_error *error)
{
    char *ending = NULL;
    const uint64_t digits = strtoull(value, &ending, 10);
    const uint64_t unit = setting->kind == SIZE ? size_unit(ending) : *ending == '\0';
    if (!isdigit((unsigned char)*value) || unit == 0)
        return error_set(error, SAEW_INVALID, "must be a whole number%s, not '%s'",
                         setting->kind == SIZE ? " of bytes, or of K, M, G or T" : "", value);
    if (digits > setting->most / unit || digits * unit < setting->least)
        return error_set(error, SAEW_INVALID, "must be from %ju to %ju, not %s",
                         (uintmax_t)setting->least, (uintmax_t)setting->most, value);
    *number = digits * unit;
    return SAEW_OK;
}

static int assign(struct config *config, const struct setting *setting, const char *value,
                  saew_error *error)
{
    void *member = member_of(config, setting);
    int code = SAEW_OK;
    if (setting->kind == TEXT)
        code = set_text(member, value, error);
    else if (setting->kind == SWITCH)
        code = set_switch(member, value, error);
    else if (setting->kind == LEVEL)
        code = set_level(member, value, error);
    else
        code = set_number(member, setting, value, error);
    return code ? error_wrap(error, code, "%s", setting->name) : SAEW_OK;
}

/* Letter case does not matter, and an underscore is as good as a hyphen. */
static bool is_spelling_of(const char *written, const char *name)
{
    for (; *name; written++, name++)
        if ((*written == '_' ? '-' : tolower((unsigned char)*written)) != *name)
            return false;
    return *written == '\0';
}

int config_set(struct config *config, const char *name, const char *value, saew_error *error)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (is_spelling_of(name, settings[i].name))
            return assign(config, &settings[i], value, error);
    return error_set(error, SAEW_INVALID, "there is no setting '%s'", name);
}

int config_defaults(struct config *config, saew_error *error)
{
    *config = (struct config){.max_memory = usable_memory() / MEMORY_SHARE};
    int code = SAEW_OK;
    for (size_t i = 0; i < COUNT_OF(settings) && !code; i++)
        if (settings[i].initial)
            code = assign(config, &settings[i], settings[i].initial, error);
    return code;
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i].kind == TEXT)
            set_text(member_of(config, &settings[i]), "", NULL);
}

struct parse {
    struct config *config;
    FILE *file;
    int line;
    int code;
    saew_error *error;
};

/* What inih would pass over in silence, or NULL. */
static const char *hidden_fault(const char *line)
{
    const char *carriage_return = strchr(line, '\r');
    if (carriage_return && carriage_return[strspn(carriage_return, "\r\n")])
        return "lines must end in LF or CR LF";
    if (*line == '[' && line[strcspn(line, "=;#")] == '=')
        return "a section's name must stand alone on its line";
    return NULL;
}

/* Ends the file at the first error. Indentation goes, or inih would continue the line before. After
 * a value, inih takes only ';' for the start of a comment, and would put '#' into a path. */
static char *next_line(char *line, int size, void *context)
{
    struct parse *parse = context;
    if (parse->code || !fgets(line, size, parse->file))
        return NULL;
    parse->line++;
    if (!strchr(line, '\n') && !feof(parse->file)) {
        parse->code = error_set(parse->error, SAEW_INVALID,
                                "the line is not text of under %d bytes", size - 1);
        return NULL;
    }
    const char *start = line + strspn(line, " \t");
    const char *fault = hidden_fault(start);
    if (fault) {
        parse->code = error_set(parse->error, SAEW_INVALID, "%s", fault);
        return NULL;
    }
    for (char *at = line; *at; at++)
        if (isblank((unsigned char)*at) && at[1] == '#')
            at[1] = ';';
    return memmove(line, start, strlen(start) + 1);
}

static int take_setting(void *context, const char *section, const char *name, const char *value)
{
    struct parse *parse = context;
    if (*section && strcasecmp(section, "saewd") != 0)
        parse->code = error_set(parse->error, SAEW_INVALID,
                                "settings belong in [saewd], not in [%s]", section);
    else if (*value == '"' || *value == '\'')
        parse->code = error_set(parse->error, SAEW_INVALID, "%s: write it without quotes", name);
    else
        parse->code = config_set(parse->config, name, value, parse->error);
    return 1;
}

int config_read(struct config *config, const char *path, saew_error *error)
{
    struct parse parse = {.config = config, .file = fopen(path, "re"), .error = error};
    if (!parse.file)
        return error_set(error, SAEW_INVALID, "%s: %s", path, strerror(errno));
    const int bad_line = ini_parse_stream(next_line, &parse, take_setting, &parse);
    const int failure = ferror(parse.file) ? errno : 0;
    fclose(parse.file);
    if (failure)
        return error_set(error, SAEW_INVALID, "%s: %s", path, strerror(failure));
    if (bad_line)
        return error_set(error, SAEW_INVALID, "%s:%d: expected NAME = VALUE", path, bad_line);
    return parse.code ? error_wrap(error, parse.code, "%s:%d", path, parse.line) : SAEW_OK;
}

const char *config_name(size_t number, bool *is_switch)
{
    if (number >= COUNT_OF(settings))
        return NULL;
    *is_switch = settings[number].kind == SWITCH;
    return settings[number].name;
}

void config_print_help(FILE *out)
{
    for (const struct setting *at = settings; at < settings + COUNT_OF(settings); at++) {
        char flag[64];
        snprintf(flag, sizeof flag, "--%s %s", at->name, at->argument);
        fprintf(out, "  %-28s %s", flag, at->help);
        if (at->initial)
            fprintf(out, " (%s)", at->initial);
        fputc('\n', out);
    }
}
