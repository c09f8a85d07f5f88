#include "daemon/service/mover.h"

#include "base/error.h"
#include "common/store/blob_log.h"
#include "common/store/model_file.h"
#include "daemon/base/units.h"
#include "daemon/service/state.h"

/* A few milliseconds where bytes are dearest, which is in entering features. */
#define SLICE_BYTES (256 * KIB)

static bool may_move(struct mover *mover, size_t size)
{
    mover->moved += size;
    if (mover->moved >= SLICE_BYTES && !mover->cancelled) {
        mover->moved = 0;
        fiber_pause(&mover->fiber);
    }
    return !mover->cancelled;
}

static int write_bytes(void *context, const void *bytes, size_t size)
{
    struct mover *mover = context;
    return may_move(mover, size) ? model_file_write(&mover->file, bytes, size) : -1;
}

static int read_bytes(void *context, void *bytes, size_t size)
{
    struct mover *mover = context;
    return may_move(mover, size) ? model_file_read(&mover->bytes, bytes, size) : -1;
}

static void load(struct mover *mover)
{
    if (!mover->bytes.text)
        mover->bytes = (saew_name){mover->file.data, mover->file.size};
    uint64_t format = 0;
    struct entry *made = NULL;
    int code = model_file_open(&mover->bytes, &format, &mover->error);
    if (!code)
        code = state_load_entry(&made, format, read_bytes, mover, &mover->error);
    if (code)
        error_wrap(&mover->error, code == SAEW_NO_MEMORY ? code : SAEW_INVALID, "the saved model");
    else
        mover->made = made;
}

static void run(void *context)
{
    struct mover *mover = context;
    if (mover->source &&
        (model_file_begin(&mover->file, STORE_FORMAT) ||
         !state_save_entry(mover->source, write_bytes, mover) || model_file_end(&mover->file)))
        error_no_memory(&mover->error);
    else if (mover->loads)
        load(mover);
}

bool mover_slice(struct mover *mover)
{
    if (!mover->fiber.run)
        mover->fiber = (struct fiber){.run = run, .context = mover};
    return fiber_resume(&mover->fiber);
}

void mover_destroy(struct mover *mover)
{
    mover->cancelled = true;
    if (mover->fiber.run)
        fiber_resume(&mover->fiber);
    if (mover->made)
        entry_free(mover->made);
    msgpack_sbuffer_destroy(&mover->file);
}
