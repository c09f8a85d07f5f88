#include "encode.h"

#include <math.h>
#include <stdio.h>

#include "schema.h"

enum {
    PRINTED_NUMBER = 32,
};

static int refuse_stray(const struct column *column, saew_name text, const char *expected,
                        saew_error *error)
{
    const bool is_feature =
        column->role == COLUMN_FEATURE && !column->inherited && !column->numeric;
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

static int read_quantity(struct columns *columns, saew_name text, struct quantity *quantity,
                         bool *valid, saew_error *error)
{
    if (columns->decimal != WAY_UNKNOWN) {
        *valid = quantity_parse(text, decimal_marks[columns->decimal], quantity);
        return SAEW_OK;
    }
    struct readings readings;
    *valid = cell_read_quantities(text, &readings);
    const enum way way = readings.is_quantity[WAY_FIRST] ? WAY_FIRST : WAY_SECOND;
    *quantity = readings.quantity[way];
    if (readings.is_quantity[0] != readings.is_quantity[1])
        columns->decimal = way;
    else if (*valid && readings.quantity[0].value != readings.quantity[1].value &&
             !(columns->points_are_plain && text_has(text, '.')))
        return error_set(
            error, SAEW_INVALID,
            "\"%.*s\" could be %.15g or %.15g; give --decimal point or --decimal comma",
            QUOTED(text), readings.quantity[0].value, readings.quantity[1].value);
    return SAEW_OK;
}

static int read_number(struct columns *columns, const struct column *column, struct cell cell,
                       double *value, saew_error *error)
{
    static const char *const truth_values[] = {"true", "false", NULL};
    *value = cell.number;
    if (!cell.is_number && (column->inherited || column->numeric) &&
        text_is_one_of(cell.text, truth_values)) {
        *value = cell.text.length == strlen("true");
    } else if (!cell.is_number) {
        struct quantity quantity;
        bool valid = false;
        int code = read_quantity(columns, cell.text, &quantity, &valid, error);
        if (!code && !valid && cell_kind(cell.text) == KIND_NUMBER)
            return error_set(error, SAEW_MALFORMED,
                             "\"%.*s\" is not a number with a decimal %s, as the others are",
                             QUOTED(cell.text), columns->decimal == WAY_FIRST ? "point" : "comma");
        if (!code)
            code = valid ? check_unit(column, cell.text, &quantity, error)
                         : refuse_stray(column, cell.text, "a number", error);
        if (code)
            return code;
        *value = quantity.value;
    }
    return fabs(*value) > MODEL_LARGEST_VALUE ? refuse_large_value(cell.text, error) : SAEW_OK;
}

static int read_date(struct columns *columns, const struct column *column, saew_name text,
                     struct date *date, saew_error *error)
{
    if (columns->dates != WAY_UNKNOWN) {
        if (date_parse(text, columns->dates == WAY_FIRST, date))
            return SAEW_OK;
        return refuse_stray(column, text,
                            columns->dates == WAY_FIRST ? "a date with the day first"
                                                        : "a date with the month first",
                            error);
    }
    struct readings readings;
    if (!cell_read_dates(text, &readings))
        return refuse_stray(column, text, "a date", error);
    const enum way way = readings.is_date[WAY_FIRST] ? WAY_FIRST : WAY_SECOND;
    *date = readings.date[way];
    if (readings.is_date[0] != readings.is_date[1])
        columns->dates = way;
    else if (readings.date[0].days != readings.date[1].days)
        return error_set(error, SAEW_INVALID,
                         "\"%.*s\" could have the day or the month first; give --dates dmy or "
                         "--dates mdy",
                         QUOTED(text));
    return SAEW_OK;
}

static int add_value(struct columns *columns, const struct column *column, double value,
                     saew_error *error)
{
    return rows_add_name(&columns->parser->rows, text_of_json(column->name), text_of(""), value,
                         error);
}

/* Where the sample had too few values, training goes on averaging them for the fill value. */
static int add_present(struct columns *columns, struct column *column, double value,
                       saew_error *error)
{
    if (column->fill_values < FILL_FEWEST_VALUES && reader_trains(&columns->parser->options))
        column->fill += (value - column->fill) / ++column->fill_values;
    return add_value(columns, column, value, error);
}

/* The feature "COLUMN[SUFFIX]=VALUE". */
static inline int add_indicator(struct columns *columns, const struct column *column,
                                const char *suffix, saew_name value, saew_error *error)
{
    struct rows *rows = &columns->parser->rows;
    const saew_name name = text_of_json(column->name);
    const size_t length = name.length + strlen(suffix) + 1 + value.length;
    if (!rows_name_fits(rows, length))
        return rows_refuse_name(name, text_of("="), length, error);
    char *text = row_builder_open_name(&rows->builder, length, 0, 1);
    if (!text)
        return error_no_memory(error);
    text = mempcpy(mempcpy(text, name.text, name.length), suffix, strlen(suffix));
    *text = '=';
    memcpy(text + 1, value.text, value.length);
    return SAEW_OK;
}

/* Midnight has no feature, so that a day reads the same with and without "00:00:00". */
static int add_date(struct columns *columns, struct column *column, saew_name text,
                    saew_error *error)
{
    struct date date = {0};
    int code = read_date(columns, column, text, &date, error);
    if (code)
        return code;
    const char digits[] = {(char)('0' + date.hour / 10), (char)('0' + date.hour % 10), '\0'};
    const char *hour = digits + (date.hour < 10);
    const char *const values[CALENDAR_PARTS] = {date.month, date.weekday, date.hour ? hour : NULL};
    code = add_present(columns, column, date.days, error);
    for (int part = 0; part < CALENDAR_PARTS && !code; part++)
        if (values[part])
            code = add_indicator(columns, column, calendar_suffixes[part], text_of(values[part]),
                                 error);
    return code;
}

/* A missing number or date becomes the column's fill value, since 0 could be far from all the
 * others. Any missing cell also sets an indicator, so that the model can learn how such rows
 * differ. */
static int add_missing(struct columns *columns, struct column *column, saew_name text,
                       saew_error *error)
{
    if (column->kind == KIND_CATEGORY && !column->warned && !column->inherited &&
        !columns->missing && text.length && is_letter(text.text[0])) {
        column->warned = true;
        column_warn(columns,
                    "%s: \"%.*s\" in \"%.*s\" is taken for a missing value; if it is "
                    "a category, list the words that mean no value in --missing",
                    parser_place(columns->parser).text, QUOTED(text),
                    QUOTED(text_of_json(column->name)));
    }
    const bool is_filled = column->kind == KIND_NUMBER || column->kind == KIND_DATE;
    const struct reader_options *options = &columns->parser->options;
    if ((is_filled || column->numeric) && options->labels_apart && !reader_trains(options) &&
        !schema_columns(columns))
        return error_set(error, SAEW_MALFORMED,
                         "there is no value, and the model has no schema to fill one from");
    if ((is_filled || column->numeric) && !columns->noted_missing) {
        columns->noted_missing = true;
        parser_note(columns->parser,
                    "%s: \"%.*s\" is missing (\"%.*s\"; --missing lists such words); "
                    "such a cell is read as the mean of the "
                    "%s first rows (%g), and sets the feature COLUMN=" MISSING_VALUE,
                    parser_place(columns->parser).text, QUOTED(text_of_json(column->name)),
                    QUOTED(text), column->inherited ? "training file's" : "file's", column->fill);
    }
    const int code = is_filled ? add_value(columns, column, column->fill, error) : SAEW_OK;
    return code ? code : add_indicator(columns, column, "", text_of(MISSING_VALUE), error);
}

/* The features "COLUMN:WORD" and, for each word after the first, "COLUMN:PREVIOUS WORD". */
static int add_words(struct columns *columns, const struct column *column, saew_name text,
                     saew_error *error)
{
    struct rows *rows = &columns->parser->rows;
    struct buffer *prefix = &columns->scratch[2];
    prefix->length = 0;
    buffer_append(prefix, text_of_json(column->name));
    buffer_append(prefix, text_of(":"));
    const size_t stem = prefix->length;
    if (prefix->failed)
        return error_no_memory(error);
    words_start(&columns->words, text);
    int code = SAEW_OK;
    for (saew_name word; !code && (word = words_next(&columns->words)).length;) {
        code = rows_add_name(rows, (saew_name){prefix->bytes, stem}, word, 1, error);
        if (!code && prefix->length > stem)
            code = rows_add_name(rows, buffer_text(prefix), word, 1, error);
        prefix->length = stem;
        buffer_append(prefix, word);
        buffer_append(prefix, text_of(" "));
    }
    return words_failed(&columns->words) ? error_no_memory(error) : code;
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

static int read_feature(struct columns *columns, struct column *column, struct cell cell,
                        saew_error *error)
{
    int code =
        column->kind == KIND_UNKNOWN || column->guessed ? guess_kind(column, cell, error) : SAEW_OK;
    if (code)
        return code;
    if (column->kind == KIND_TEXT)
        return add_words(columns, column, cell.text, error);
    if (column->kind == KIND_DATE)
        return add_date(columns, column, cell.text, error);
    if (column->kind == KIND_CATEGORY) {
        code = column_spell_category(columns, column, &cell.text, error);
        return code ? code : add_indicator(columns, column, "", cell.text, error);
    }
    double value = 0;
    code = read_number(columns, column, cell, &value, error);
    return code ? code : add_present(columns, column, value, error);
}

enum {
    DAY_SECONDS = 86400,
    PARTS_OF_A_SECOND = 1000,     /* finer ones are lost in a number of days */
    SPREADSHEET_DAY_1970 = 25569, /* spreadsheets count from 30 December 1899 */
};

static double seconds_of_days(double days)
{
    return round(days * DAY_SECONDS * PARTS_OF_A_SECOND) / PARTS_OF_A_SECOND;
}

/* The unit is the one that the cells name, or else the option's. */
static int convert_to_seconds(struct parser *parser, const struct column *column, double *time,
                              saew_error *error)
{
    static const char *const seconds[] = {"seconds", "sec", "s", NULL};
    static const char *const milliseconds[] = {"milliseconds", "ms", NULL};
    saew_name unit = text_of_json(column->unit);
    if (!unit.length && parser->options.time_unit)
        unit = text_of(parser->options.time_unit);
    if (!unit.length)
        parser->rows.has_bare_times = true;
    else if (text_is_one_of(unit, milliseconds))
        *time /= PARTS_OF_A_SECOND;
    else if (text_equals(unit, text_of("days")))
        *time = seconds_of_days(*time);
    else if (text_equals(unit, text_of("spreadsheet-days")))
        *time = seconds_of_days(*time - SPREADSHEET_DAY_1970);
    else if (!text_is_one_of(unit, seconds))
        return error_set(error, SAEW_INVALID, "a time is a date, or in s, ms or days, not in %.*s",
                         QUOTED(unit));
    return SAEW_OK;
}

/* A number, or a date, which is in UTC unless it names a zone. */
static int read_time(struct columns *columns, struct column *column, struct cell cell,
                     saew_error *error)
{
    struct row *row = &columns->parser->row;
    row->roles |= 1U << COLUMN_TIME;
    if (column->kind != KIND_DATE) {
        const int code = read_number(columns, column, cell, &row->time, error);
        return code ? code : convert_to_seconds(columns->parser, column, &row->time, error);
    }
    struct date date = {0};
    const int code = read_date(columns, column, cell.text, &date, error);
    row->time = seconds_of_days(date.days);
    return code;
}

/* An id is taken as it is written, even if it is a word for no value, such as NA. But a whole
 * number is its digits, though pandas adds ".0" to a column that has had a gap. */
static int read_id(struct parser *parser, saew_name text, saew_error *error)
{
    saew_name digits = text;
    uint64_t number = 0;
    if (text_take_suffix(&digits, ".0") && index_parse(digits, &number))
        text = digits;
    if (text.length > MODEL_ROW_ID_BYTES)
        return error_set(error, SAEW_MALFORMED, "the id is longer than the limit of %d bytes",
                         MODEL_ROW_ID_BYTES);
    buffer_append(&parser->rows.tags.bytes, text);
    return SAEW_OK;
}

static int read_present(struct columns *columns, struct column *column, struct cell cell,
                        saew_error *error)
{
    struct parser *parser = columns->parser;
    if (column->role == COLUMN_FEATURE)
        return read_feature(columns, column, cell, error);
    if (column->role == COLUMN_TIME)
        return read_time(columns, column, cell, error);
    if (column->role == COLUMN_TASK) {
        const int code = column_spell_category(columns, column, &cell.text, error);
        buffer_append(&parser->rows.tasks.bytes, cell.text);
        return code;
    }
    if (column->role == COLUMN_TARGET && parser->row.labelled)
        return error_set(error, SAEW_MALFORMED, "a list of labels is not supported");
    double value = 0;
    const bool is_class = column->role == COLUMN_TARGET && labels_have_classes(&parser->labels);
    const int code = is_class ? SAEW_OK : read_number(columns, column, cell, &value, error);
    if (code)
        return code;
    static int (*const SET[])(struct parser *, saew_name, double, saew_error *) = {
        [COLUMN_TARGET] = parser_set_label,      [COLUMN_WEIGHT] = parser_set_weight,
        [COLUMN_COUNT] = parser_set_count,       [COLUMN_OFFSET] = parser_add_offset,
        [COLUMN_EXPOSURE] = parser_add_exposure,
    };
    parser->row.roles |= 1U << column->role;
    return SET[column->role](parser, cell.text, value, error);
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

int encode_cell(struct columns *columns, struct column *column, struct cell cell, saew_error *error)
{
    char printed[PRINTED_NUMBER];
    if (cell.is_number && !columns->missing && column->role == COLUMN_FEATURE &&
        column->kind == KIND_NUMBER && fabs(cell.number) <= MODEL_LARGEST_VALUE)
        return add_present(columns, column, cell.number, error);
    if (cell.is_number && !cell.text.length)
        cell.text = print_number(cell.number, printed);
    if (column->role == COLUMN_ID)
        return read_id(columns->parser, cell.text, error);
    if (!column_is_missing(columns, cell.text, column->kind))
        return read_present(columns, column, cell, error);
    if (column->role != COLUMN_TARGET && role_name(column->role))
        return error_set(error, SAEW_MALFORMED, "the %s is missing", role_name(column->role));
    return column->role == COLUMN_FEATURE ? add_missing(columns, column, cell.text, error)
                                          : SAEW_OK;
}
