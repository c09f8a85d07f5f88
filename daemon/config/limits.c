#include "daemon/base/units.h"
#include "daemon/config/settings.h"

/* A request at work takes about four times its size, so this part is a third of max-memory. */
#define QUEUE_PART 12
/* However small the budget, clients can send ahead, and a refit has room for a usual window. */
#define LEAST_QUEUE (12 * MIB)
#define LEAST_REFIT (32 * MIB)
#define REFIT_PART 4
#define TRANSFER_PART 4
/* A decoded msgpack value takes as much memory as this many bytes of a packed array do. */
#define ITEM_BYTES 12

static size_t smaller(size_t one, size_t other)
{
    return one < other ? one : other;
}

static size_t part_of_memory(const struct config *config, size_t part, size_t least)
{
    return config->max_memory / part > least ? config->max_memory / part : least;
}

size_t config_queue_limit(const struct config *config)
{
    return part_of_memory(config, QUEUE_PART, LEAST_QUEUE);
}

size_t config_message_limit(const struct config *config)
{
    return smaller(config->max_message, config_queue_limit(config));
}

size_t config_item_limit(const struct config *config)
{
    return smaller(config->max_items, config_queue_limit(config) / ITEM_BYTES);
}

size_t config_unread_limit(const struct config *config)
{
    return smaller(config->max_unread, config_queue_limit(config));
}

size_t config_transfer_limit(const struct config *config)
{
    return part_of_memory(config, TRANSFER_PART, LEAST_QUEUE);
}

size_t config_refit_limit(const struct config *config)
{
    return smaller(config->refit_memory, part_of_memory(config, REFIT_PART, LEAST_REFIT));
}
