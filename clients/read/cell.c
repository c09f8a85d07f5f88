#include "cell.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "date.h"
#include "number.h"

enum {
    /* Spellings are remembered for this many categories, so that memory stays bounded. */
    COLUMN_SPELLINGS = 256,
    SHEET_SPELLINGS = 100000,
    COUNTED_WORDS = 16,
    PRINTED_NUMBER = 32,
};

const char *const calendar_suffixes[CALENDAR_PARTS] = {".month", ".weekday", ".hour"};

/* Each tool has its own letter case for these, so they always take this one. */
static const char *const truth_values[] = {"true", "false", NULL};

static const char decimal_marks[2] = {'.', ','};

static bool is_missing(saew_name text, enum kind kind)
{
    static const char *const anywhere[] = {"?",    "na",   "n/a", "#n/a", "nan",
                                           "null", "<na>", "\\n", NULL};
    /* In a column of categories, each of these may be one. */
    static const char *const among_numbers[] = {"none", "nat", "-", "--", ".", "\u2013", NULL};
    if (!text.length || is_digit(text.text[text.length - 1]))
        return !text.length;
    return text_is_one_of(text, anywhere) ||
           (kind != KIND_CATEGORY && text_is_one_of(text, among_numbers));
}

/* A cell read as a number, and as a date, in each of the two ways. */
struct readings {
    bool is_quantity[2];
    struct quantity quantity[2];
    bool is_date[2];
    struct date date[2];
};

static bool read_quantities(saew_name text, struct readings *readings)
{
    for (int way = 0; way < 2; way++)
        readings->is_quantity[way] =
            quantity_parse(text, decimal_marks[way], &readings->quantity[way]);
    return readings->is_quantity[0] || readings->is_quantity[1];
}

static bool read_dates(saew_name text, struct readings *readings)
{
    for (int way = 0; way < 2; way++)
        readings->is_date[way] = date_parse(text, way == WAY_FIRST, &readings->date[way]);
    return readings->is_date[0] || readings->is_date[1];
}

enum kind cell_kind(saew_name text)
{
    struct readings readings;
    if (is_missing(text, KIND_UNKNOWN))
        return KIND_UNKNOWN;
    if (read_quantities(text, &readings) &&
        !readings.quantity[!readings.is_quantity[0]].unit.length)
        return KIND_NUMBER;
    return read_dates(text, &readings) ? KIND_DATE : KIND_CATEGORY;
}

static int count_word(struct evidence *evidence, saew_name text, saew_error *error)
{
    json_t *count = json_object_getn(evidence->word_counts, text.text, text.length);
    if (count)
        return json_integer_set(count, json_integer_value(count) + 1);
    if (json_object_size(evidence->word_counts) == COUNTED_WORDS)
        return SAEW_OK;
    if (!evidence->word_counts)
        evidence->word_counts = json_object();
    if (json_object_setn_new_nocheck(evidence->word_counts, text.text, text.length,
                                     json_integer(1)))
        return error_no_memory(error);
    return SAEW_OK;
}

static int observe_quantity(struct column *column, const struct readings *readings,
                            saew_error *error)
{
    struct evidence *evidence = &column->evidence;
    const struct quantity *valid = &readings->quantity[!readings->is_quantity[0]];
    for (int way = 0; way < 2; way++) {
        const double value = (readings->is_quantity[way] ? &readings->quantity[way] : valid)->value;
        evidence->sums[way] += fabs(value) <= VALUE_LIMIT ? value : 0;
        evidence->number_votes[way] += !readings->is_quantity[!way];
    }
    if (!valid->unit.length) {
        evidence->numbers++;
        return SAEW_OK;
    }
    evidence->quantities++;
    evidence->attached += valid->attached;
    evidence->fractional |= valid->value != floor(valid->value);
    if (!column->unit)
        column->unit = json_of_text(valid->unit);
    evidence->mixed_units |= !text_equals(text_of_json(column->unit), valid->unit);
    return column->unit ? SAEW_OK : error_no_memory(error);
}

static saew_name spell(struct sheet *sheet, const struct column *column, saew_name text)
{
    const saew_name key = text_fold(text, &sheet->scratch[0]);
    const json_t *spelling = json_object_getn(column->spellings, key.text, key.length);
    return spelling ? text_of_json(spelling) : (saew_name){0};
}

int cell_add_spelling(struct sheet *sheet, struct column *column, saew_name text, saew_error *error)
{
    if (spell(sheet, column, text).text)
        return SAEW_OK;
    const saew_name key = text_fold(text, &sheet->scratch[0]);
    if (!column->spellings)
        column->spellings = json_object();
    sheet->spellings++;
    if (json_object_setn_new_nocheck(column->spellings, key.text, key.length, json_of_text(text)))
        return error_no_memory(error);
    return SAEW_OK;
}

/* A category as it is first spelled in its column. pandas writes the code 12 as 12.0. */
static int name_category(struct sheet *sheet, struct column *column, saew_name *text,
                         saew_error *error)
{
    saew_name whole = *text;
    if ((text_take_suffix(&whole, ".0") || text_take_suffix(&whole, ",0")) && text_is_digits(whole))
        *text = whole;
    for (const char *const *truth = truth_values; *truth; truth++)
        if (text_is_one_of(*text, (const char *const[]){*truth, NULL}))
            *text = text_of(*truth);
    if (text->length > NAME_LIMIT || text_is_digits(*text))
        return SAEW_OK;
    const saew_name known = spell(sheet, column, *text);
    *text = known.text ? known : text_compose(*text, &sheet->scratch[1]);
    if (known.text || json_object_size(column->spellings) >= COLUMN_SPELLINGS ||
        sheet->spellings >= SHEET_SPELLINGS)
        return SAEW_OK;
    return cell_add_spelling(sheet, column, *text, error);
}

int cell_observe(struct sheet *sheet, struct column *column, struct cell cell, saew_error *error)
{
    struct evidence *evidence = &column->evidence;
    struct readings readings = {.is_quantity = {true, true},
                                .quantity = {{.value = cell.number}, {.value = cell.number}}};
    if (!cell.is_number && is_missing(cell.text, KIND_UNKNOWN))
        return SAEW_OK;
    if (cell.is_number || read_quantities(cell.text, &readings))
        return observe_quantity(column, &readings, error);
    if (read_dates(cell.text, &readings)) {
        evidence->dates++;
        for (int way = 0; way < 2; way++) {
            evidence->day_sums[way] += readings.date[readings.is_date[way] ? way : !way].days;
            evidence->date_votes[way] += !readings.is_date[!way];
        }
        return SAEW_OK;
    }
    evidence->words++;
    const int code = name_category(sheet, column, &cell.text, error);
    return code ? code : count_word(evidence, cell.text, error);
}

static int refuse_stray(const struct column *column, saew_name text, const char *expected,
                        saew_error *error)
{
    const bool is_feature = column->role == ROLE_FEATURE && !column->inherited && !column->numeric;
    return error_set(error, SAEW_MALFORMED, "\"%.*s\" is not %s%s", QUOTED(text), expected,
                     is_feature ? "; correct it, or name the column in --categorical or --ignore"
                                : "");
}

static int check_unit(const struct column *column, saew_name text, const struct quantity *quantity,
                      saew_error *error)
{
    const saew_name unit = text_of_json(column->unit);
    /* Among percentages, a bare 0.12 could be 0.12% or 12%. */
    const bool may_be_bare = quantity->value == 0 || !text_equals(unit, text_of("%"));
    if (text_equals(unit, quantity->unit) || (!quantity->unit.length && may_be_bare))
        return SAEW_OK;
    if (!unit.length)
        return refuse_stray(column, text, "a number", error);
    char expected[PRINTED_NUMBER * 3];
    (void)snprintf(expected, sizeof expected, "in the column's unit, %.*s", QUOTED(unit));
    return refuse_stray(column, text, expected, error);
}

static int read_quantity(struct sheet *sheet, saew_name text, struct quantity *quantity,
                         bool *valid, saew_error *error)
{
    if (sheet->decimal != WAY_UNKNOWN) {
        *valid = quantity_parse(text, decimal_marks[sheet->decimal], quantity);
        return SAEW_OK;
    }
    struct readings readings;
    *valid = read_quantities(text, &readings);
    const enum way way = readings.is_quantity[WAY_FIRST] ? WAY_FIRST : WAY_SECOND;
    *quantity = readings.quantity[way];
    if (readings.is_quantity[0] != readings.is_quantity[1])
        sheet->decimal = way;
    else if (*valid && readings.quantity[0].value != readings.quantity[1].value &&
             !(sheet->points_are_plain && text_has(text, '.')))
        return error_set(
            error, SAEW_INVALID,
            "\"%.*s\" could be %.15g or %.15g; give --decimal point or --decimal comma",
            QUOTED(text), readings.quantity[0].value, readings.quantity[1].value);
    return SAEW_OK;
}

static int read_number(struct sheet *sheet, const struct column *column, struct cell cell,
                       double *value, saew_error *error)
{
    *value = cell.number;
    if (!cell.is_number) {
        struct quantity quantity;
        bool valid = false;
        int code = read_quantity(sheet, cell.text, &quantity, &valid, error);
        if (!code && !valid && cell_kind(cell.text) == KIND_NUMBER)
            return error_set(error, SAEW_MALFORMED,
                             "\"%.*s\" is not a number with a decimal %s, as the others are",
                             QUOTED(cell.text), sheet->decimal == WAY_FIRST ? "point" : "comma");
        if (!code)
            code = valid ? check_unit(column, cell.text, &quantity, error)
                         : refuse_stray(column, cell.text, "a number", error);
        if (code)
            return code;
        *value = quantity.value;
    }
    return fabs(*value) > VALUE_LIMIT ? refuse_large_value(cell.text, error) : SAEW_OK;
}

static int read_date(struct sheet *sheet, const struct column *column, saew_name text,
                     struct date *date, saew_error *error)
{
    if (sheet->dates != WAY_UNKNOWN) {
        if (date_parse(text, sheet->dates == WAY_FIRST, date))
            return SAEW_OK;
        return refuse_stray(column, text,
                            sheet->dates == WAY_FIRST ? "a date with the day first"
                                                      : "a date with the month first",
                            error);
    }
    struct readings readings;
    if (!read_dates(text, &readings))
        return refuse_stray(column, text, "a date", error);
    const enum way way = readings.is_date[WAY_FIRST] ? WAY_FIRST : WAY_SECOND;
    *date = readings.date[way];
    if (readings.is_date[0] != readings.is_date[1])
        sheet->dates = way;
    else if (readings.date[0].days != readings.date[1].days)
        return error_set(error, SAEW_INVALID,
                         "\"%.*s\" could have the day or the month first; give --dates dmy or "
                         "--dates mdy",
                         QUOTED(text));
    return SAEW_OK;
}

static int add_value(struct sheet *sheet, const struct column *column, double value,
                     saew_error *error)
{
    return rows_add_name(&sheet->reader->rows, text_of_json(column->name), text_of(""), value,
                         error);
}

/* The feature "COLUMN[SUFFIX]=VALUE". */
static int add_indicator(struct sheet *sheet, const struct column *column, const char *suffix,
                         saew_name value, saew_error *error)
{
    struct buffer *prefix = &sheet->scratch[2];
    prefix->length = 0;
    buffer_append(prefix, text_of_json(column->name));
    buffer_append(prefix, text_of(suffix));
    buffer_append(prefix, text_of("="));
    return rows_add_name(&sheet->reader->rows, buffer_text(prefix), value, 1, error);
}

/* Midnight has no feature, so that a day reads the same with and without "00:00:00". */
static int add_date(struct sheet *sheet, const struct column *column, saew_name text,
                    saew_error *error)
{
    struct date date = {0};
    int code = read_date(sheet, column, text, &date, error);
    if (code)
        return code;
    char hour[PRINTED_NUMBER];
    (void)snprintf(hour, sizeof hour, "%d", date.hour);
    const char *const values[CALENDAR_PARTS] = {date.has_day ? month_names[date.month] : NULL,
                                                date.has_day ? weekday_names[date.weekday] : NULL,
                                                date.hour ? hour : NULL};
    code = add_value(sheet, column, date.days, error);
    for (int part = 0; part < CALENDAR_PARTS && !code; part++)
        if (values[part])
            code =
                add_indicator(sheet, column, calendar_suffixes[part], text_of(values[part]), error);
    return code;
}

/* Zero would put the row far from the others, so a missing number takes a typical value. The
 * indicator lets the model learn how such rows differ. */
static int add_missing(struct sheet *sheet, const struct column *column, saew_error *error)
{
    const bool is_filled = column->kind == KIND_NUMBER || column->kind == KIND_DATE;
    if ((is_filled || column->numeric) && !sheet->noted_missing) {
        sheet->noted_missing = true;
        reader_note(sheet->reader,
                    "line %" PRIu64 ": \"%.*s\" is missing; such a cell is read as the mean of the "
                    "%s first rows (%g), and sets the feature COLUMN=" MISSING_VALUE,
                    sheet->reader->row.line, QUOTED(text_of_json(column->name)),
                    column->inherited ? "training file's" : "file's", column->fill);
    }
    const int code = is_filled ? add_value(sheet, column, column->fill, error) : SAEW_OK;
    return code ? code : add_indicator(sheet, column, "", text_of(MISSING_VALUE), error);
}

/* A column that the sample left empty takes the kind of its first value. */
static int guess_kind(struct column *column, struct cell cell, saew_error *error)
{
    const enum kind kind = cell.is_number ? KIND_NUMBER : cell_kind(cell.text);
    if (column->kind == KIND_UNKNOWN) {
        column->kind = kind == KIND_CATEGORY && column->numeric ? KIND_NUMBER : kind;
        column->guessed = column->kind == KIND_CATEGORY;
    } else if (kind == KIND_NUMBER) {
        return error_set(error, SAEW_INVALID,
                         "the number %.*s follows words in a column that starts out empty; correct "
                         "the words, or name the column in --categorical or --ignore",
                         QUOTED(cell.text));
    }
    return SAEW_OK;
}

static int read_feature(struct sheet *sheet, struct column *column, struct cell cell,
                        saew_error *error)
{
    int code =
        column->kind == KIND_UNKNOWN || column->guessed ? guess_kind(column, cell, error) : SAEW_OK;
    if (code)
        return code;
    if (column->kind == KIND_DATE)
        return add_date(sheet, column, cell.text, error);
    if (column->kind == KIND_CATEGORY) {
        code = name_category(sheet, column, &cell.text, error);
        return code ? code : add_indicator(sheet, column, "", cell.text, error);
    }
    double value = 0;
    code = read_number(sheet, column, cell, &value, error);
    return code ? code : add_value(sheet, column, value, error);
}

static int read_present(struct sheet *sheet, struct column *column, struct cell cell,
                        saew_error *error)
{
    struct reader *reader = sheet->reader;
    if (column->role == ROLE_FEATURE)
        return read_feature(sheet, column, cell, error);
    if (column->role == ROLE_TASK) {
        const int code = name_category(sheet, column, &cell.text, error);
        buffer_append(&reader->rows.tasks, cell.text);
        return code;
    }
    if (column->role == ROLE_TARGET && reader->row.labelled)
        return error_set(error, SAEW_MALFORMED, "a list of labels is not supported");
    double value = 0;
    const bool is_class = column->role == ROLE_TARGET && labels_have_classes(&reader->labels);
    const int code = is_class ? SAEW_OK : read_number(sheet, column, cell, &value, error);
    if (code)
        return code;
    return column->role == ROLE_TARGET ? reader_set_label(reader, cell.text, value, error)
                                       : reader_set_weight(reader, cell.text, value, error);
}

/* The shortest of the usual precisions that reads back as the same number. */
static saew_name print_number(double number, char printed[PRINTED_NUMBER])
{
    double read_back = 0;
    (void)snprintf(printed, PRINTED_NUMBER, "%.15g", number);
    if (!number_parse(text_of(printed), &read_back) || read_back != number)
        (void)snprintf(printed, PRINTED_NUMBER, "%.17g", number);
    return text_of(printed);
}

int cell_read(struct sheet *sheet, struct column *column, struct cell cell, saew_error *error)
{
    char printed[PRINTED_NUMBER];
    if (cell.is_number && column->role == ROLE_FEATURE && column->kind == KIND_NUMBER &&
        fabs(cell.number) <= VALUE_LIMIT)
        return add_value(sheet, column, cell.number, error);
    if (cell.is_number && !cell.text.length)
        cell.text = print_number(cell.number, printed);
    if (!is_missing(cell.text, column->kind))
        return read_present(sheet, column, cell, error);
    if (column->role == ROLE_WEIGHT)
        return error_set(error, SAEW_MALFORMED, "the weight is missing");
    return column->role == ROLE_FEATURE ? add_missing(sheet, column, error) : SAEW_OK;
}
