#include "allocation.h"

#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>

static long countdown = -1;
static bool failed;
static long live;

void allocation_fail_after(long count)
{
    countdown = count;
    failed = false;
}

bool allocation_failed(void)
{
    countdown = -1;
    return failed;
}

long allocation_live(void)
{
    return live;
}

static bool fails_now(void)
{
    if (countdown < 0 || countdown-- > 0)
        return false;
    errno = ENOMEM;
    failed = true;
    return true;
}

static void *counted(void *bytes)
{
    live += bytes != NULL;
    return bytes;
}

/* The linker's --wrap sends calls of `name` to __wrap_name, and __real_name to the original. */
#define WRAP(type, name, ...)                                                                      \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                        \
    type wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size)
{
    return fails_now() ? NULL : counted(real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return fails_now() ? NULL : counted(real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return fails_now() ? NULL : counted(real_aligned_alloc(alignment, size));
}

WRAP(void *, realloc, void *old, size_t size)
{
    if (fails_now())
        return NULL;
    return old ? real_realloc(old, size) : counted(real_realloc(old, size));
}

WRAP(void *, reallocarray, void *old, size_t count, size_t size)
{
    if (fails_now())
        return NULL;
    return old ? real_reallocarray(old, count, size) : counted(real_reallocarray(old, count, size));
}

WRAP(void, free, void *bytes)
{
    live -= bytes != NULL;
    real_free(bytes);
}

WRAP(void *, mmap, void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    void *bytes =
        fails_now() ? MAP_FAILED : real_mmap(address, size, protection, flags, file, offset);
    if (bytes != MAP_FAILED && !(flags & MAP_FIXED))
        live += (long)size;
    return bytes;
}

WRAP(void *, mremap, void *old, size_t old_size, size_t size, int flags, void *target)
{
    void *bytes = fails_now() ? MAP_FAILED : real_mremap(old, old_size, size, flags, target);
    if (bytes != MAP_FAILED)
        live += (flags & MREMAP_FIXED ? 0 : (long)size) - (long)old_size;
    return bytes;
}

WRAP(int, munmap, void *bytes, size_t size)
{
    live -= (long)size;
    return real_munmap(bytes, size);
}

/* Check is a static library, so it is wrapped too, and it allocates at each assertion that holds.
 */
WRAP(void, _mark_point, const char *file, int line)
{
    const long countdown_before = countdown;
    const long live_before = live;
    countdown = -1;
    real__mark_point(file, line);
    countdown = countdown_before;
    live = live_before;
}
