# All of saewd but main(), so that tests and fuzz targets can link it.
noinst_LTLIBRARIES += daemon/libdaemon.la
daemon_libdaemon_la_SOURCES =
daemon_libdaemon_la_LIBADD = common/wire/libwire.la common/store/libstore.la $(UV_LIBS) $(ZMQ_LIBS) \
	$(INIH_LIBS) $(XXHASH_LIBS) $(SYSTEMD_LIBS)

bin_PROGRAMS += daemon/saewd
daemon_saewd_SOURCES = daemon/main.c
daemon_saewd_LDADD = daemon/libdaemon.la lib/libcore.la

include daemon/base/local.mk
include daemon/config/local.mk
include daemon/service/local.mk
include daemon/store/local.mk
include daemon/net/local.mk
include daemon/replication/local.mk
include daemon/http/local.mk
include daemon/loop/local.mk
