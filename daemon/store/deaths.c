#include "daemon/store/deaths.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/units.h"

#define DEATHS_FILE "replaying"
#define MOST_FATAL 1024
/* A kill may be an operator's, but also the kernel's when a request takes all memory. So it counts
 * for half of a crash. The start after four of them is still within systemd's limit of five. */
#define KILL_BLAME 1
#define CRASH_BLAME 2
#define FATAL_BLAME 4

struct death_notes {
    volatile struct record_place at; /* that is being replayed */
    volatile uint64_t crashed;       /* whether one of `crashes` ended that replay */
    struct record_place suspect;     /* at which the replay before died */
    uint64_t blame;                  /* of the suspect, for the deaths in a row */
    uint64_t count;
    struct record_place fatal[MOST_FATAL];
};

static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
/* A signal's handler has no argument for these. */
static struct sigaction usual_actions[COUNT_OF(crashes)];
static struct death_notes *watched;

static void stop_watching(void)
{
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &usual_actions[i], NULL);
}

static void on_crash(int number)
{
    watched->crashed = 1;
    stop_watching();
    raise(number);
}

static void watch(struct death_notes *notes)
{
    watched = notes;
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash}, &usual_actions[i]);
}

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
    if (!is_same(last, notes->suspect))
        notes->blame = 0;
    notes->blame += notes->crashed ? CRASH_BLAME : KILL_BLAME;
    if (last.offset && notes->blame >= FATAL_BLAME)
        notes->fatal[notes->count++] = last;
    notes->suspect = last;
    notes->crashed = 0;
    watch(notes);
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
    stop_watching();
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
