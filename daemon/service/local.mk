daemon_libdaemon_la_SOURCES += \
	daemon/service/create.c daemon/service/dispatch.c daemon/service/learn.c \
	daemon/service/manage.c daemon/service/producers.c daemon/service/producers.h \
	daemon/service/report.c daemon/service/request.c daemon/service/request.h \
	daemon/service/service.c daemon/service/service.h daemon/service/state.c
