daemon_libdaemon_la_SOURCES += \
	daemon/loop/daemon.c daemon/loop/daemon.h daemon/loop/notify.c daemon/loop/notify.h \
	daemon/loop/refitter.c daemon/loop/refitter.h
