#include "dialect.h"

#include <inttypes.h>
#include <stdlib.h>

#include "clients/records/table/schema.h"
#include "clients/records/text/number.h"
#include "record.h"

enum {
    SURVEYED_RECORDS = 100,
    SURVEYED_COLUMNS = 256, /* are enough to tell a header from a row */
};

/* What the search for the header needs to know of one of the first records. */
struct outline {
    uint64_t line;
    size_t count;
    size_t filled;
    size_t distinct; /* filled fields that differ from the one before */
    size_t known;    /* fields that name a column of the schema */
    bool is_comment;
    bool has_fraction; /* some number is not a whole one */
    bool counts_up;    /* 0, 1, 2..., as pandas names columns that have no names */
    unsigned char kinds[SURVEYED_COLUMNS];
};

struct survey {
    size_t count;
    struct outline records[SURVEYED_RECORDS];
    bool is_numeric[SURVEYED_COLUMNS];
    uint64_t bad_line; /* the first, with its cause */
    saew_error cause;
};

static void outline_record(struct columns *columns, const struct record *record,
                           struct outline *outline)
{
    *outline = (struct outline){
        .count = record->count, .filled = record->filled, .counts_up = record->filled > 2};
    saew_name first = record_field(record, 0);
    outline->is_comment = text_take_prefix(&first, "#");
    const size_t unnamed = record_field(record, 0).length == 0;
    for (size_t place = 0; place < record->filled && place < SURVEYED_COLUMNS; place++) {
        const saew_name field = record_field(record, place);
        const enum kind kind = cell_kind(field);
        double number = -1;
        outline->kinds[place] = (unsigned char)kind;
        outline->known += schema_has_name(columns, field);
        outline->distinct +=
            field.length && !(place && text_equals(field, record_field(record, place - 1)));
        outline->has_fraction |= kind == KIND_NUMBER && !text_is_digits(field);
        if (place >= unnamed)
            outline->counts_up &= text_is_digits(field) && number_parse(field, &number) &&
                                  number == (double)(place - unnamed);
    }
}

static int take_survey(struct parser *parser, char separator, struct survey *survey,
                       saew_error *error)
{
    struct record record;
    record_init(&record, separator);
    input_rewind(input_of(parser));
    survey->count = 0;
    survey->bad_line = 0;
    int code = SAEW_OK;
    while (!code && survey->count < SURVEYED_RECORDS) {
        saew_error cause;
        code = record_read(&record, parser, &cause);
        if (code == SAEW_MALFORMED) {
            if (!survey->bad_line) {
                survey->bad_line = parser->row.line;
                survey->cause = cause;
            }
            code = SAEW_OK;
        } else if (code) {
            error_set(error, code, "%s", cause.message);
        } else if (parser->row.line) {
            record.width = record.count;
            outline_record(parser->columns, &record, &survey->records[survey->count]);
            survey->records[survey->count++].line = parser->row.line;
        } else {
            break;
        }
    }
    record_free(&record);
    return code;
}

/* The commonest number of fields, and how many records have it. Titles come first, so a tie goes to
 * the later record. */
static size_t usual_width(const struct survey *survey, size_t *width)
{
    size_t most = 0;
    *width = 0;
    for (size_t place = 0; place < survey->count; place++) {
        size_t alike = 0;
        for (size_t other = 0; other < survey->count; other++)
            alike += survey->records[other].count == survey->records[place].count;
        if (alike >= most && (survey->records[place].count > 1 || *width <= 1 || alike > most)) {
            most = alike;
            *width = survey->records[place].count;
        }
    }
    return most;
}

/* The first record that names most of the schema's columns, or most of whose fields do; or NULL. */
static const struct outline *find_known_header(const struct columns *columns,
                                               const struct survey *survey)
{
    const struct outline *header = NULL;
    for (size_t place = 0; place < survey->count; place++) {
        const struct outline *record = &survey->records[place];
        const size_t known = 2 * record->known;
        if ((known > record->filled || known > SURVEYED_COLUMNS ||
             known > json_array_size(schema_columns(columns))) &&
            (!header || record->known > header->known))
            header = record;
    }
    return header;
}

/* How well a separator does. Each field counts only where those before it are tied. */
struct score {
    size_t known; /* the schema's names in the header, else 1 if the width is the schema's */
    size_t alike; /* the records of the usual width */
    size_t width;
};

static struct score score_survey(const struct columns *columns, const struct survey *survey)
{
    const struct outline *header = find_known_header(columns, survey);
    struct score score = {0};
    if (!header) {
        score.alike = usual_width(survey, &score.width);
        score.known = schema_has_width(columns, score.width);
        return score.known || score.width > 1 ? score : (struct score){0};
    }
    score = (struct score){.known = 1 + header->known, .width = header->count};
    for (size_t place = 0; place < survey->count; place++)
        score.alike += survey->records[place].count == score.width;
    return score;
}

static bool is_better(struct score score, struct score best)
{
    if (score.known != best.known)
        return score.known > best.known;
    if (score.alike != best.alike)
        return score.alike > best.alike;
    return best.width == 1 && score.width > 1;
}

/* The separator that suits the schema, and splits the most records alike. A comma comes after those
 * that are seldom in a cell, and a space is only tried if nothing else splits the records. */
static int find_separator(struct parser *parser, struct survey *survey, char *separator,
                          saew_error *error)
{
    const saew_name kept = text_of_json(json_object_get(parser->options.schema, "separator"));
    const char candidates[] = {kept.text[0], '\t', ';', '|', ',', ' ', '\0'};
    struct score best = {0};
    *separator = ',';
    for (const char *candidate = candidates + !kept.text[0];
         *candidate && !(*candidate == ' ' && best.alike); candidate++) {
        const int code = take_survey(parser, *candidate, survey, error);
        if (code)
            return code;
        const struct score score = score_survey(parser->columns, survey);
        if (is_better(score, best)) {
            best = score;
            *separator = *candidate;
        }
    }
    return SAEW_OK;
}

static int choose_separator(struct parser *parser, struct survey *survey, char *separator,
                            saew_error *error)
{
    static const char *const tabs[] = {"tab", "\\t", NULL};
    const char *chosen = parser->options.separator;
    if (!chosen)
        return find_separator(parser, survey, separator, error);
    *separator = chosen[0];
    if (text_is_one_of(text_of(chosen), tabs))
        *separator = '\t';
    else if (strcmp(chosen, "space") == 0)
        *separator = ' ';
    else if (strlen(chosen) != 1 || strchr("\"\r\n", chosen[0]) || !text_is_ascii(text_of(chosen)))
        return error_set(error, SAEW_INVALID,
                         "--separator is tab, space or one ASCII character, not \"%s\"", chosen);
    return SAEW_OK;
}

static bool is_value(enum kind kind)
{
    return kind == KIND_NUMBER || kind == KIND_DATE;
}

/* The columns that mostly hold numbers or dates in the later half of the full records. */
static void find_numeric_columns(struct survey *survey, size_t width)
{
    for (size_t column = 0; column < SURVEYED_COLUMNS; column++) {
        size_t values = 0;
        size_t words = 0;
        for (size_t place = survey->count / 2; place < survey->count; place++) {
            const struct outline *record = &survey->records[place];
            values += record->count >= width && is_value(record->kinds[column]);
            words += record->count >= width && record->kinds[column] == KIND_CATEGORY;
        }
        survey->is_numeric[column] = values && values >= words;
    }
}

struct tally {
    size_t values;
    size_t words;
};

static struct tally tally_numeric_columns(const struct survey *survey, const struct outline *record)
{
    struct tally tally = {0};
    for (size_t column = 0; column < SURVEYED_COLUMNS; column++) {
        tally.values += survey->is_numeric[column] && is_value(record->kinds[column]);
        tally.words += survey->is_numeric[column] && record->kinds[column] == KIND_CATEGORY;
    }
    return tally;
}

/* Whether `later` is a better header than `earlier`: it fits the width, or has more distinct names,
 * or follows a comment. A title that holds separators can look as full as the header. */
static bool is_likelier_header(const struct outline *later, const struct outline *earlier,
                               size_t width)
{
    if ((later->filled > width) != (earlier->filled > width))
        return earlier->filled > width;
    if (later->distinct != earlier->distinct)
        return later->distinct > earlier->distinct;
    return earlier->is_comment;
}

/* The header is the fullest record above the first row of values. Without one, that row may itself
 * be a header whose names are numbers, such as "country,2019,2020,growth". */
static const struct outline *find_header(struct survey *survey, struct dialect *dialect)
{
    find_numeric_columns(survey, dialect->width);
    const size_t surveyed = dialect->width < SURVEYED_COLUMNS ? dialect->width : SURVEYED_COLUMNS;
    const struct outline *header = NULL;
    for (size_t place = 0; place < survey->count; place++) {
        const struct outline *record = &survey->records[place];
        const struct tally tally = tally_numeric_columns(survey, record);
        const bool is_full = 2 * record->filled > dialect->width;
        if (!dialect->first_line && tally.values && (is_full || record->count == dialect->width))
            dialect->first_line = record->line;
        if (!tally.values || !is_full) {
            const bool is_wide = 2 * record->distinct > surveyed ||
                                 (record->count == dialect->width && record->distinct > 1);
            if (!tally.values && is_wide &&
                (!header || is_likelier_header(record, header, dialect->width)))
                header = record;
            continue;
        }
        const bool names_numbers =
            tally.words && (!record->has_fraction || tally.words > tally.values);
        if (!header && (record->counts_up || names_numbers))
            header = record;
        break;
    }
    return header || dialect->first_line || !survey->count ? header : &survey->records[0];
}

/* Where training had no header, only words above numbers make one. */
static void place_header(struct parser *parser, struct survey *survey, struct dialect *dialect)
{
    const struct outline *header = find_known_header(parser->columns, survey);
    if (header) {
        dialect->header_line = dialect->first_line = header->line;
        return;
    }
    header = find_header(survey, dialect);
    if (!header)
        return;
    const struct tally tally = tally_numeric_columns(survey, header);
    dialect->first_line = header->line;
    if (schema_has_no_header(parser->columns) && (tally.values || !tally.words))
        return;
    dialect->header_line = header->line;
    if (tally.values)
        parser_note(parser,
                    "warning: line %" PRIu64 " is taken for the header, though it has numbers; if "
                    "there is no header, give --header-line 0",
                    header->line);
}

static int choose_header(struct parser *parser, struct survey *survey, struct dialect *dialect,
                         saew_error *error)
{
    const char *chosen = parser->options.header_line;
    if (chosen) {
        if (!text_is_digits(text_of(chosen)))
            return error_set(error, SAEW_INVALID, "--header-line is a line's number, not \"%s\"",
                             chosen);
        dialect->header_line = dialect->first_line = strtoull(chosen, NULL, 10);
        return SAEW_OK;
    }
    place_header(parser, survey, dialect);
    /* The line that cannot be read may be the header. */
    if (survey->bad_line && (!dialect->first_line || survey->bad_line < dialect->first_line)) {
        parser->row.line = survey->bad_line;
        return error_set(error, SAEW_INVALID, "%s", survey->cause.message);
    }
    if (survey->count && survey->records[0].line < dialect->first_line)
        parser_note(parser, "the table starts on line %" PRIu64 "; --header-line says otherwise",
                    dialect->first_line);
    if (survey->count && !dialect->header_line && !schema_columns(parser->columns))
        parser_note(parser, "there is no header, so the columns are called 1, 2, 3...; "
                            "--header-line says otherwise");
    return SAEW_OK;
}

int dialect_find(struct parser *parser, struct dialect *dialect, saew_error *error)
{
    struct survey *survey = malloc(sizeof *survey);
    if (!survey)
        return error_no_memory(error);
    *dialect = (struct dialect){0};
    int code = choose_separator(parser, survey, &dialect->separator, error);
    if (!code)
        code = take_survey(parser, dialect->separator, survey, error);
    if (!code) {
        parser->row.line = 0;
        usual_width(survey, &dialect->width);
        code = choose_header(parser, survey, dialect, error);
    }
    free(survey);
    return code;
}
