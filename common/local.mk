EXTRA_DIST += common/cgroup.h common/size.h

noinst_LTLIBRARIES += common/libaddress.la
common_libaddress_la_SOURCES = common/address.c common/address.h

include common/wire/local.mk
include common/store/local.mk
