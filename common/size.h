/* Sizes as people write them, for saewd's settings and saew's flags alike. */
#ifndef SAEW_COMMON_SIZE_H
#define SAEW_COMMON_SIZE_H

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

/* What a size's ending multiplies it by, or 0. K, KB and KiB all mean 1,024. */
static inline uint64_t size_unit(const char *ending)
{
    static const char prefixes[] = "KMGT";
    ending += strspn(ending, " ");
    const char *prefix = *ending ? strchr(prefixes, toupper((unsigned char)*ending)) : NULL;
    ending += prefix != NULL;
    if (*ending && strcasecmp(ending, "B") != 0 && strcasecmp(ending, "iB") != 0)
        return 0;
    return prefix ? (uint64_t)1024 << (10 * (prefix - prefixes)) : 1;
}

#endif
