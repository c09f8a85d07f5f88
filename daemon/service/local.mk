daemon_libdaemon_la_SOURCES += \
	daemon/service/budget.c daemon/service/budget.h daemon/service/create.c \
	daemon/service/dispatch.c daemon/service/dispatch.h daemon/service/learn.c \
	daemon/service/manage.c daemon/service/ops.h daemon/service/producers.c \
	daemon/service/producers.h daemon/service/registry.c daemon/service/registry.h \
	daemon/service/schema.c daemon/service/report.c daemon/service/report.h daemon/service/request.c \
	daemon/service/request.h daemon/service/sender.h daemon/service/service.c \
	daemon/service/service.h daemon/service/state.c daemon/service/state.h
daemon_libdaemon_la_SOURCES += \
	daemon/service/copy.c daemon/service/scope.c daemon/service/scope.h \
	daemon/service/transfers.c daemon/service/transfers.h \
	daemon/service/warnings.c daemon/service/warnings.h
daemon_libdaemon_la_SOURCES += daemon/service/checkpoint.c daemon/service/checkpoint.h
daemon_libdaemon_la_SOURCES += daemon/service/set_aside.c daemon/service/set_aside.h
daemon_libdaemon_la_SOURCES += daemon/service/predict.c daemon/service/rows.c daemon/service/rows.h
daemon_libdaemon_la_SOURCES += daemon/service/mover.c daemon/service/mover.h
daemon_libdaemon_la_SOURCES += \
	daemon/service/late.c daemon/service/late.h daemon/service/sequence.c daemon/service/sequence.h
daemon_libdaemon_la_SOURCES += daemon/service/failover.c
