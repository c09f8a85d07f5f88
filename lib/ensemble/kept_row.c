#include "ensemble/kept_row.h"

#include "base/bounds.h"

void kept_row_transfer_header(struct kept_row *row, struct archive *archive)
{
    double *const field[] = {&row->estimate, &row->label, &row->weight, &row->offset, &row->copies};
    archive_u32(archive, &row->size, 1);
    archive_f32(archive, &row->to_mixture, 1);
    archive_u64(archive, &row->number, 1);
    for (size_t i = 0; i < sizeof field / sizeof *field; i++)
        archive_finite(archive, field[i], 1);
}

void kept_row_transfer_entries(struct kept_row *row, size_t slots, struct archive *archive)
{
    uint32_t *slot = (uint32_t *)(row->value + row->size);
    archive_finite(archive, row->value, row->size);
    archive_u32(archive, slot, row->size);
    bool known = true;
    for (size_t i = 0; i < row->size; i++)
        known = known && slot[i] < slots;
    archive_require(archive, known, "a feature of a kept row");
}

bool kept_row_check(const struct kept_row *row, struct loss loss, struct archive *archive)
{
    return archive_require(archive,
                           loss_accepts(loss, row->label) && row->weight > 0 &&
                               isfinite(row->weight) && is_row_count(row->copies) &&
                               isfinite(row->to_mixture) && row->size <= WIDEST_KEPT_ROW,
                           "a kept row");
}
