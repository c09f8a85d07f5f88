# All of saewd but main(), so that tests and fuzz targets can link it.
noinst_LTLIBRARIES += daemon/libdaemon.la
daemon_libdaemon_la_SOURCES = \
	daemon/access.c daemon/access.h daemon/arguments.c daemon/arguments.h daemon/create.c \
	daemon/daemon.c daemon/daemon.h daemon/dispatch.c daemon/endpoint.c daemon/endpoint.h \
	daemon/keys.c daemon/keys.h daemon/learn.c daemon/log.c daemon/log.h daemon/manage.c \
	daemon/names.h daemon/notify.c daemon/notify.h daemon/producers.c daemon/producers.h \
	daemon/publisher.c daemon/publisher.h daemon/refitter.c daemon/refitter.h daemon/report.c \
	daemon/request.c daemon/request.h daemon/server.c daemon/server.h daemon/service.c \
	daemon/service.h daemon/settings.c daemon/settings.h daemon/state.c daemon/units.h \
	daemon/unread.c daemon/unread.h daemon/watch.c daemon/watch.h daemon/store/backup.c \
	daemon/store/backup.h daemon/store/compactor.c daemon/store/compactor.h \
	daemon/store/directory.c daemon/store/directory.h daemon/store/ledger.c \
	daemon/store/ledger.h daemon/store/mark.c daemon/store/mark.h daemon/store/recovery.c \
	daemon/store/recovery.h daemon/store/scribe.c daemon/store/scribe.h \
	daemon/store/snapshot.c daemon/store/snapshot.h \
	daemon/store/store.c daemon/store/store.h
daemon_libdaemon_la_LIBADD = lib/wire/libwire.la $(UV_LIBS) $(ZMQ_LIBS) $(SQLITE_LIBS) \
	$(INIH_LIBS) $(XXHASH_LIBS) $(SYSTEMD_LIBS)

bin_PROGRAMS += daemon/saewd
daemon_saewd_SOURCES = daemon/main.c
daemon_saewd_LDADD = daemon/libdaemon.la lib/libcore.la
