#include "base/row_builder.h"

bool row_builder_reserve(struct row_builder *builder, size_t rows, size_t entries)
{
    return block_reserve(&builder->indptr, rows + 1, sizeof(uint64_t)) &&
           block_reserve(&builder->label, rows, sizeof(double)) &&
           block_reserve(&builder->weight, rows, sizeof(double)) &&
           block_reserve(&builder->value, entries, sizeof(double)) &&
           (builder->named ? block_reserve(&builder->name, entries, sizeof(saew_name))
                           : block_reserve(&builder->index, entries, sizeof(uint64_t)));
}

/* Sets a row's value in a column that is kept only from the first value that is not `usual`. */
static bool set_optional(struct block *column, bool *kept, size_t row, double value, double usual)
{
    if (!*kept && value == usual)
        return true;
    if (!block_reserve(column, row + 1, sizeof value))
        return false;
    double *values = column->bytes;
    for (size_t earlier = 0; !*kept && earlier < row; earlier++)
        values[earlier] = usual;
    values[row] = value;
    return *kept = true;
}

bool row_builder_end_row(struct row_builder *builder, double label, double weight)
{
    return row_builder_end_row_with(builder, label, weight, 0, 1);
}

bool row_builder_end_row_with(struct row_builder *builder, double label, double weight,
                              double offset, double count)
{
    if (!row_builder_reserve(builder, builder->rows + 1, builder->entries) ||
        !set_optional(&builder->offset, &builder->has_offsets, builder->rows, offset, 0) ||
        !set_optional(&builder->count, &builder->has_counts, builder->rows, count, 1))
        return false;
    ((double *)builder->label.bytes)[builder->rows] = label;
    ((double *)builder->weight.bytes)[builder->rows] = weight;
    ((uint64_t *)builder->indptr.bytes)[++builder->rows] = builder->entries;
    builder->weighted |= weight != 1;
    builder->ended_entries = builder->entries;
    builder->ended_text_size = builder->text_size;
    return true;
}

void row_builder_drop_row(struct row_builder *builder)
{
    builder->entries = builder->ended_entries;
    builder->text_size = builder->ended_text_size;
}

static bool append_row(struct row_builder *builder, const saew_examples *examples,
                       const saew_extras *extras, size_t row)
{
    const saew_vector *entries = &examples->x.entries;
    const size_t start = matrix_row_start(&examples->x, row);
    const size_t end = matrix_row_start(&examples->x, row + 1);
    for (size_t at = start; at < end; at++) {
        const uint64_t index = entries->index ? entries->index[at] : at - start;
        if (entries->name ? !row_builder_add_name(builder, entries->name[at], entries->value[at])
                          : !row_builder_add_index(builder, index, entries->value[at]))
            return false;
    }
    return row_builder_end_row_with(builder, examples->y ? examples->y[row] : 0,
                                    examples->weight ? examples->weight[row] : 1,
                                    extras && extras->offset ? extras->offset[row] : 0,
                                    extras && extras->count ? extras->count[row] : 1);
}

bool row_builder_append(struct row_builder *builder, const saew_examples *examples,
                        const saew_extras *extras, size_t first, size_t count)
{
    const size_t before = builder->rows;
    if (builder->entries == 0)
        builder->named = examples->x.entries.name != NULL;
    for (size_t row = first; row < first + count; row++) {
        if (!append_row(builder, examples, extras, row)) {
            row_builder_truncate(builder, before);
            return false;
        }
    }
    return true;
}

saew_examples row_builder_examples(struct row_builder *builder)
{
    saew_name *name = builder->named ? builder->name.bytes : NULL;
    const char *text = builder->text.bytes;
    for (size_t entry = 0; name && entry < builder->ended_entries; entry++) {
        name[entry].text = text;
        text += name[entry].length;
    }
    const saew_vector entries = {builder->ended_entries, builder->value.bytes,
                                 builder->named ? NULL : builder->index.bytes, name};
    return (saew_examples){
        .x = {.rows = builder->rows, .indptr = builder->indptr.bytes, .entries = entries},
        .y = builder->label.bytes,
        .weight = builder->weighted ? builder->weight.bytes : NULL,
    };
}

saew_extras row_builder_extras(const struct row_builder *builder)
{
    return (saew_extras){.offset = builder->has_offsets ? builder->offset.bytes : NULL,
                         .count = builder->has_counts ? builder->count.bytes : NULL};
}

void row_builder_truncate(struct row_builder *builder, size_t rows)
{
    builder->rows = rows;
    builder->ended_entries = rows ? ((const uint64_t *)builder->indptr.bytes)[rows] : 0;
    builder->ended_text_size = 0;
    for (size_t entry = 0; builder->named && entry < builder->ended_entries; entry++)
        builder->ended_text_size += ((const saew_name *)builder->name.bytes)[entry].length;
    builder->has_offsets &= rows > 0;
    builder->has_counts &= rows > 0;
    builder->weighted = false;
    for (size_t row = 0; row < rows; row++)
        builder->weighted |= ((const double *)builder->weight.bytes)[row] != 1;
    row_builder_drop_row(builder);
}

void row_builder_free(struct row_builder *builder)
{
    struct block *blocks[] = {&builder->indptr, &builder->label,  &builder->weight,
                              &builder->value,  &builder->index,  &builder->name,
                              &builder->text,   &builder->offset, &builder->count};
    for (size_t k = 0; k < sizeof blocks / sizeof(struct block *); k++)
        block_free(blocks[k]);
    *builder = (struct row_builder){.named = builder->named};
}
