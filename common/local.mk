EXTRA_DIST += common/cgroup.h

include common/wire/local.mk
include common/store/local.mk
