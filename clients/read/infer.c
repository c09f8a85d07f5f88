/* From what the sample showed to what each column holds. */
#include "sheet.h"

/* Numbers with one unit are quantities. With several units that touch the digits, as in "4A" and
 * "12B", they are codes, unless there is a fraction among them, as in "1.5K" and "2M". */
static uint32_t count_codes(const struct evidence *evidence)
{
    return evidence->mixed_units && !evidence->fractional ? evidence->attached : 0;
}

/* A few words do not make a column of numbers into categories, nor does one word however common:
 * they are refused when their rows are read. */
static enum kind kind_of(const struct column *column)
{
    const struct evidence *evidence = &column->evidence;
    const uint32_t numbers = evidence->numbers + evidence->quantities - count_codes(evidence);
    const uint32_t words = evidence->words + count_codes(evidence);
    const uint32_t values = numbers + evidence->dates;
    const bool one_word = json_object_size(evidence->word_counts) == 1 && !count_codes(evidence);
    if (!values && !words)
        return KIND_UNKNOWN;
    if (column->numeric || values >= words || (values && one_word))
        return evidence->dates > numbers ? KIND_DATE : KIND_NUMBER;
    return KIND_CATEGORY;
}

static void settle_kind(struct column *column)
{
    if (column->kind == KIND_UNKNOWN)
        column->kind = kind_of(column);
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

static void settle_ways(struct sheet *sheet)
{
    uint64_t number_votes[2] = {0};
    uint64_t date_votes[2] = {0};
    for (size_t place = 0; place < sheet->count; place++) {
        const struct column *column = sheet->columns[place];
        for (int way = 0; way < 2 && column->role != ROLE_IGNORED; way++) {
            number_votes[way] +=
                column->kind == KIND_NUMBER ? column->evidence.number_votes[way] : 0;
            date_votes[way] += column->kind == KIND_DATE ? column->evidence.date_votes[way] : 0;
        }
    }
    const json_t *layout = sheet->reader->options.layout;
    sheet->decimal =
        settle_way(sheet->decimal, number_votes, json_object_get(layout, "decimal"), decimal_names);
    sheet->dates =
        settle_way(sheet->dates, date_votes, json_object_get(layout, "dates"), date_order_names);
}

static void settle_fill(const struct sheet *sheet, struct column *column)
{
    const struct evidence *evidence = &column->evidence;
    const uint32_t numbers = evidence->numbers + evidence->quantities;
    if (column->inherited)
        return;
    if (column->kind == KIND_NUMBER && numbers)
        column->fill = evidence->sums[sheet->decimal == WAY_SECOND] / numbers;
    if (column->kind == KIND_DATE && evidence->dates)
        column->fill = evidence->day_sums[sheet->dates == WAY_SECOND] / evidence->dates;
}

static int settle_labels(struct sheet *sheet, saew_error *error)
{
    const struct column *target = sheet->target;
    struct labels *labels = &sheet->reader->labels;
    const saew_name name = text_of_json(target->name);
    if (target->kind == KIND_DATE)
        return error_set(error, SAEW_INVALID,
                         "\"%.*s\" holds dates, not labels; name another column with --target",
                         QUOTED(name));
    if (target->kind != KIND_CATEGORY)
        return SAEW_OK;
    const bool chosen = labels_have_classes(labels);
    if (!chosen && json_object_get(sheet->reader->options.layout, "target"))
        return error_set(error, SAEW_INVALID,
                         "\"%.*s\" holds words, but the training file's labels were numbers",
                         QUOTED(name));
    const int code =
        labels_choose(labels, target->evidence.word_counts, target->evidence.words, error);
    if (code)
        return error_wrap(error, code, "column \"%.*s\"", QUOTED(name));
    if (!chosen && labels->classes[0] && labels->classes[1])
        reader_note(sheet->reader, "\"%.*s\" is 1 and \"%.*s\" is 0; --positive chooses otherwise",
                    QUOTED(text_of_json(labels->classes[1])),
                    QUOTED(text_of_json(labels->classes[0])));
    return SAEW_OK;
}

int sheet_infer_kinds(struct sheet *sheet, saew_error *error)
{
    for (size_t place = 0; place < sheet->count; place++)
        settle_kind(sheet->columns[place]);
    settle_ways(sheet);
    for (size_t place = 0; place < sheet->count; place++)
        settle_fill(sheet, sheet->columns[place]);
    return sheet->target ? settle_labels(sheet, error) : SAEW_OK;
}
