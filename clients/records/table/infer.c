#include "infer.h"

#include <math.h>
#include <zlib.h>

#include "doubts.h"

enum {
    COUNTED_WORDS = 16,
    COUNTED_VALUES = 500,
    FEW_VALUES = 24,
    REPEATS = 3, /* of a category, on average */
    RARE = 100,  /* one cell in so many */
    COMMON = 10,
};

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
        evidence->sums[way] += fabs(value) <= MODEL_LARGEST_VALUE ? value : 0;
        evidence->number_votes[way] += !readings->is_quantity[!way];
    }
    if (!valid->unit.length) {
        evidence->least = evidence->numbers ? fmin(evidence->least, valid->value) : valid->value;
        evidence->most = evidence->numbers ? fmax(evidence->most, valid->value) : valid->value;
        evidence->has_fraction |= valid->value != floor(valid->value);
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

static bool count_distinct(struct columns *columns, struct column *column, struct cell cell)
{
    struct evidence *evidence = &column->evidence;
    if (evidence->distinct == COUNTED_VALUES)
        return true;
    const saew_name value =
        cell.text.length ? cell.text : (saew_name){(const char *)&cell.number, sizeof cell.number};
    const uint64_t key =
        column->place << 32 | crc32_z(0, (const unsigned char *)value.text, value.length);
    const size_t before = columns->sampled.count;
    const bool added = map_add_index(&columns->sampled, key) != MAP_ABSENT;
    evidence->compared++;
    evidence->distinct += columns->sampled.count > before;
    return added;
}

static void observe_spelling(struct evidence *evidence, saew_name text)
{
    evidence->cells++;
    evidence->bytes += text.length;
    evidence->spaces += text_count(text, ' ');
    if (!text_is_digits(text))
        return;
    evidence->padded += text.length > 1 && text.text[0] == '0';
    if (!evidence->least_digits || text.length < evidence->least_digits)
        evidence->least_digits = text.length;
    if (text.length > evidence->most_digits)
        evidence->most_digits = text.length;
}

int infer_observe(struct columns *columns, struct column *column, struct cell cell,
                  saew_error *error)
{
    struct evidence *evidence = &column->evidence;
    struct readings readings = {.is_quantity = {true, true},
                                .quantity = {{.value = cell.number}, {.value = cell.number}}};
    if (!cell.is_number && column_is_missing(columns, cell.text, KIND_UNKNOWN))
        return SAEW_OK;
    observe_spelling(evidence, cell.text);
    if (!count_distinct(columns, column, cell))
        return error_no_memory(error);
    if (cell.is_number || cell_read_quantities(cell.text, &readings))
        return observe_quantity(column, &readings, error);
    if (cell_read_dates(cell.text, &readings)) {
        evidence->dates++;
        for (int way = 0; way < 2; way++) {
            evidence->day_sums[way] += readings.date[readings.is_date[way] ? way : !way].days;
            evidence->date_votes[way] += !readings.is_date[!way];
        }
        return SAEW_OK;
    }
    evidence->words++;
    evidence->coded += text_has_digit(cell.text);
    const int code = column_spell_category(columns, column, &cell.text, error);
    return code ? code : count_word(evidence, cell.text, error);
}

/* Counts the cells that look like quantities but are codes: whole numbers with various letters
 * attached, as in "4A" and "12B". A fraction among them, as in "1.5K" and "2M", rules that out. */
static uint32_t count_codes(const struct evidence *evidence)
{
    return evidence->mixed_units && !evidence->fractional ? evidence->attached : 0;
}

static bool has_one_width(const struct evidence *evidence)
{
    return evidence->least_digits == evidence->most_digits;
}

/* Whether cells that are mostly numbers are still categories, and not numbers with stray words:
 * whole numbers with leading zeros (02134), a few values that repeat (1, 2, 3+), or whole numbers
 * beside various codes (1804, 77c1). */
static bool are_categories(const struct evidence *evidence)
{
    const bool has_unit = !evidence->mixed_units && evidence->quantities > evidence->numbers;
    const uint32_t others = evidence->words + (has_unit ? 0 : evidence->quantities);
    const uint32_t coded = others - evidence->words + evidence->coded;
    const bool are_whole = !evidence->has_fraction && !evidence->fractional && !has_unit;
    const uint32_t rarity = has_one_width(evidence) ? RARE : COMMON;
    if (are_whole && evidence->padded &&
        (has_one_width(evidence) || evidence->padded * COMMON >= evidence->cells))
        return true;
    if (evidence->distinct <= FEW_VALUES && evidence->cells >= REPEATS * evidence->distinct)
        return (others >= REPEATS || coded > 1) && others * RARE >= evidence->cells;
    const bool are_various =
        json_object_size(evidence->word_counts) >= REPEATS || count_codes(evidence) >= REPEATS;
    return are_whole && are_various && coded * rarity >= evidence->cells;
}

/* Otherwise a column holds numbers or dates if at least half of its filled cells do, or all but one
 * repeated word. The words among them are then refused as their rows are read. */
static enum kind kind_of(const struct column *column)
{
    const struct evidence *evidence = &column->evidence;
    const uint32_t numbers = evidence->numbers + evidence->quantities - count_codes(evidence);
    const uint32_t words = evidence->words + count_codes(evidence);
    const uint32_t values = numbers + evidence->dates;
    const bool one_word = json_object_size(evidence->word_counts) == 1 && !count_codes(evidence);
    if (!values && !words)
        return KIND_UNKNOWN;
    if (column->role == COLUMN_FEATURE && !column->numeric && !evidence->dates &&
        are_categories(evidence))
        return KIND_CATEGORY;
    if (column->numeric || values >= words || (values && one_word))
        return evidence->dates > numbers ? KIND_DATE : KIND_NUMBER;
    return KIND_CATEGORY;
}

static void settle_categories(struct columns *columns, struct column *column)
{
    const struct evidence *evidence = &column->evidence;
    if (doubts_hold_no_categories(column)) {
        categories_forget(&column->categories, &columns->speller);
        column->categories.open = true;
    }
    if (evidence->padded && has_one_width(evidence))
        column->categories.digits = evidence->most_digits;
}

static void settle_kind(struct columns *columns, struct column *column)
{
    if (column->kind == KIND_UNKNOWN)
        column->kind = kind_of(column);
    if (column->role == COLUMN_FEATURE && !column->inherited &&
        !columns->parser->options.labels_only && reader_trains(&columns->parser->options)) {
        if (column->kind == KIND_CATEGORY)
            settle_categories(columns, column);
        if (!column->chosen)
            doubts_tell(columns, column);
    }
    if (!column->inherited && column->evidence.quantities <= column->evidence.numbers) {
        json_decref(column->unit);
        column->unit = NULL;
    }
}

/* The user's choice, else this file's majority, else the training file's way. */
static enum way settle_way(enum way chosen, const uint64_t votes[2], const json_t *kept,
                           const char *const names[2])
{
    if (chosen != WAY_UNKNOWN)
        return chosen;
    if (votes[WAY_FIRST] || votes[WAY_SECOND])
        return votes[WAY_FIRST] >= votes[WAY_SECOND] ? WAY_FIRST : WAY_SECOND;
    return way_named(text_of_json(kept), names);
}

static void settle_ways(struct columns *columns)
{
    uint64_t number_votes[2] = {0};
    uint64_t date_votes[2] = {0};
    for (size_t place = 0; place < columns->count; place++) {
        const struct column *column = columns->at[place];
        for (int way = 0; way < 2 && column->role != COLUMN_IGNORED && column->role != COLUMN_ID;
             way++) {
            number_votes[way] +=
                column->kind == KIND_NUMBER ? column->evidence.number_votes[way] : 0;
            date_votes[way] += column->kind == KIND_DATE ? column->evidence.date_votes[way] : 0;
        }
    }
    const json_t *schema = columns->parser->options.schema;
    columns->decimal = settle_way(columns->decimal, number_votes,
                                  json_object_get(schema, "decimal"), decimal_names);
    columns->dates =
        settle_way(columns->dates, date_votes, json_object_get(schema, "dates"), date_order_names);
}

static void settle_fill(const struct columns *columns, struct column *column)
{
    const struct evidence *evidence = &column->evidence;
    const uint32_t numbers = evidence->numbers + evidence->quantities;
    if (column->inherited)
        return;
    if ((column->kind == KIND_DATE ? evidence->dates : numbers) >= FILL_FEWEST_VALUES)
        column->fill_values = FILL_FEWEST_VALUES;
    if (column->kind == KIND_NUMBER && numbers)
        column->fill = evidence->sums[columns->decimal == WAY_SECOND] / numbers;
    if (column->kind == KIND_DATE && evidence->dates)
        column->fill = evidence->day_sums[columns->dates == WAY_SECOND] / evidence->dates;
}

static int settle_labels(struct columns *columns, saew_error *error)
{
    const struct column *target = columns->target;
    struct labels *labels = &columns->parser->labels;
    const saew_name name = text_of_json(target->name);
    if (labels->many)
        return SAEW_OK;
    if (target->kind == KIND_DATE)
        return error_set(error, SAEW_INVALID,
                         "\"%.*s\" holds dates, not labels; name another column with --target",
                         QUOTED(name));
    if (target->kind != KIND_CATEGORY)
        return SAEW_OK;
    const bool chosen = labels_have_classes(labels);
    if (!chosen && json_object_get(columns->parser->options.schema, "target"))
        return error_set(error, SAEW_INVALID,
                         "\"%.*s\" holds words, but the training file's labels were numbers",
                         QUOTED(name));
    const int code =
        labels_choose(labels, target->evidence.word_counts, target->evidence.words, error);
    if (code)
        return error_wrap(error, code, "column \"%.*s\"", QUOTED(name));
    if (!chosen && labels->classes[0] && labels->classes[1])
        parser_note(
            columns->parser, "\"%.*s\" is 1 and \"%.*s\" is 0; --positive chooses otherwise",
            QUOTED(text_of_json(labels->classes[1])), QUOTED(text_of_json(labels->classes[0])));
    return SAEW_OK;
}

int infer_kinds(struct columns *columns, saew_error *error)
{
    for (size_t place = 0; place < columns->count; place++)
        settle_kind(columns, columns->at[place]);
    settle_ways(columns);
    for (size_t place = 0; place < columns->count; place++)
        settle_fill(columns, columns->at[place]);
    return columns->target ? settle_labels(columns, error) : SAEW_OK;
}
