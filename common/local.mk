EXTRA_DIST += common/cgroup.h common/size.h

include common/wire/local.mk
include common/store/local.mk
