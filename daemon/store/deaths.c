#include "daemon/store/deaths.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEATHS_FILE "replaying"
#define MOST_FATAL 1024

struct death_notes {
    volatile struct record_place at; /* that is being replayed */
    struct record_place suspect;     /* at which the replay before died */
    uint64_t count;
    struct record_place fatal[MOST_FATAL];
};

static bool is_same(struct record_place one, struct record_place other)
{
    return one.piece == other.piece && one.offset == other.offset;
}

static struct death_notes *open_notes(const struct directory *directory)
{
    const int file =
        openat(directory->descriptor, DEATHS_FILE, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return NULL;
    struct death_notes *notes = MAP_FAILED;
    if (posix_fallocate(file, 0, sizeof *notes) == 0)
        notes = mmap(NULL, sizeof *notes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (notes == MAP_FAILED) {
        deaths_forget(directory);
        return NULL;
    }
    const struct record_place last = notes->at;
    notes->count = notes->count < MOST_FATAL ? notes->count : MOST_FATAL - 1;
    if (last.offset && is_same(last, notes->suspect))
        notes->fatal[notes->count++] = last;
    notes->suspect = last;
    return notes;
}

bool deaths_enter(struct deaths *deaths, struct record_place place)
{
    if (!deaths->opened)
        deaths->notes = open_notes(deaths->directory);
    deaths->opened = true;
    struct death_notes *notes = deaths->notes;
    if (!notes)
        return true;
    for (size_t i = 0; i < notes->count; i++)
        if (is_same(place, notes->fatal[i]))
            return false;
    notes->at = place;
    return true;
}

void deaths_close(struct deaths *deaths)
{
    if (!deaths->notes)
        return;
    deaths->notes->at = (struct record_place){0};
    if (!deaths->notes->count)
        deaths_forget(deaths->directory);
    munmap(deaths->notes, sizeof *deaths->notes);
    deaths->notes = NULL;
}

void deaths_forget(const struct directory *directory)
{
    unlinkat(directory->descriptor, DEATHS_FILE, 0);
}
