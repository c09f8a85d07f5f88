/* The memory cap that a unit or a container sets, for saewd and saew alike. */
#ifndef SAEW_COMMON_CGROUP_H
#define SAEW_COMMON_CGROUP_H

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

/* The least of `cap` and the caps in `file` of a group and of its parents. It cuts `group` short.
 */
static inline uint64_t least_cap(const char *mount, char *group, const char *file, uint64_t cap)
{
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[PATH_MAX], text[32] = "";
        (void)snprintf(path, sizeof path, "%s%s/%s", mount, group, file);
        FILE *found = fopen(path, "re");
        if (!found)
            continue;
        const uint64_t own = fgets(text, sizeof text, found) ? strtoull(text, NULL, 10) : 0;
        cap = own && own < cap ? own : cap;
        fclose(found);
    }
    return cap;
}

/* The least of `cap` and those of the control groups, of version 1 or 2, that the file `membership`
 * lists and `mount` holds. */
static inline uint64_t group_memory(const char *membership, const char *mount, uint64_t cap)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return cap;
    char line[PATH_MAX / 2], first_version[PATH_MAX / 4];
    (void)snprintf(first_version, sizeof first_version, "%s/memory", mount);
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *memory = strstr(line, ":memory:");
        if (strncmp(line, "0::", strlen("0::")) == 0)
            cap = least_cap(mount, line + strlen("0::"), "memory.max", cap);
        else if (memory)
            cap =
                least_cap(first_version, memory + strlen(":memory:"), "memory.limit_in_bytes", cap);
    }
    fclose(file);
    return cap;
}

/* The machine's memory, or that cap if it is less. */
static inline uint64_t usable_memory(void)
{
    return group_memory("/proc/self/cgroup", "/sys/fs/cgroup", uv_get_total_memory());
}

#endif
