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

bool row_builder_end_row(struct row_builder *builder, double label, double weight)
{
    if (!row_builder_reserve(builder, builder->rows + 1, builder->entries))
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

static bool append_row(struct row_builder *builder, const saew_examples *examples, size_t row)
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
    return row_builder_end_row(builder, examples->y ? examples->y[row] : 0,
                               examples->weight ? examples->weight[row] : 1);
}

bool row_builder_append(struct row_builder *builder, const saew_examples *examples, size_t first,
                        size_t count)
{
    const size_t before = builder->rows;
    if (builder->entries == 0)
        builder->named = examples->x.entries.name != NULL;
    for (size_t row = first; row < first + count; row++) {
        if (!append_row(builder, examples, row)) {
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

void row_builder_truncate(struct row_builder *builder, size_t rows)
{
    builder->rows = rows;
    builder->ended_entries = rows ? ((const uint64_t *)builder->indptr.bytes)[rows] : 0;
    builder->ended_text_size = 0;
    for (size_t entry = 0; builder->named && entry < builder->ended_entries; entry++)
        builder->ended_text_size += ((const saew_name *)builder->name.bytes)[entry].length;
    builder->weighted = false;
    for (size_t row = 0; row < rows; row++)
        builder->weighted |= ((const double *)builder->weight.bytes)[row] != 1;
    row_builder_drop_row(builder);
}

void row_builder_free(struct row_builder *builder)
{
    struct block *blocks[] = {&builder->indptr, &builder->label, &builder->weight, &builder->value,
                              &builder->index,  &builder->name,  &builder->text};
    for (size_t k = 0; k < sizeof blocks / sizeof(struct block *); k++)
        block_free(blocks[k]);
    *builder = (struct row_builder){.named = builder->named};
}
