#include "daemon/store/past.h"

#include <string.h>

static void close_oldest(struct past *past)
{
    blob_log_close(&past->journals[0].log);
    memmove(past->journals, past->journals + 1, --past->count * sizeof *past->journals);
}

void past_add(struct past *past, struct blob_log *journal, struct chain start)
{
    if (!past->is_kept || !journal->database) {
        blob_log_close(journal);
        past_trim(past, UINT64_MAX, 0);
        return;
    }
    if (past->count == MOST_PAST_JOURNALS)
        close_oldest(past);
    past->journals[past->count++] =
        (struct past_journal){*journal, blob_log_wal_bytes(journal), start};
}

void past_trim(struct past *past, uint64_t needed, uint64_t most_bytes)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < past->count; i++)
        bytes += past->journals[i].bytes;
    while (past->count && (!most_bytes || bytes > most_bytes ||
                           (past->count > 1 && past->journals[1].start.number <= needed))) {
        bytes -= past->journals[0].bytes;
        close_oldest(past);
    }
}
