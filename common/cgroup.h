/* The memory cap that a unit or a container sets, for saewd and saew alike. */
#ifndef SAEW_COMMON_CGROUP_H
#define SAEW_COMMON_CGROUP_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

/* The cap of this process's control group, or 0. Before 1.45, libuv reads only version 1 groups. */
static inline uint64_t group_memory(void)
{
    uint64_t cap = uv_get_constrained_memory();
    char group[256] = "", path[sizeof(group) + 32], text[32];
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return cap;
    const bool unified = fscanf(file, "0::%255[^\n]", group) == 1;
    fclose(file);
    snprintf(path, sizeof(path), "/sys/fs/cgroup%s/memory.max", group);
    if (unified && (file = fopen(path, "re"))) {
        if (fgets(text, sizeof(text), file))
            cap = strtoull(text, NULL, 10);
        fclose(file);
    }
    return cap;
}

/* The machine's memory, or that cap if it is less. */
static inline uint64_t usable_memory(void)
{
    const uint64_t machine = uv_get_total_memory();
    const uint64_t group = group_memory();
    return group > 0 && group < machine ? group : machine;
}

#endif
