#include "daemon/service/service.h"

#include "base/error.h"

int service_init(struct service *service, const struct config *config, saew_error *error)
{
    *service = (struct service){.config = config,
                                .publish_endpoint = config->publish,
                                .storage.mode = "none",
                                .replication.confirmed = UINT64_MAX};
    return wire_reader_init(&service->reader) ? SAEW_OK : error_no_memory(error);
}

void service_destroy(struct service *service)
{
    transfers_expire(&service->transfers, UINT64_MAX);
    registry_clear(&service->models);
    set_aside_clear(&service->set_aside);
    wire_reader_destroy(&service->reader);
}
