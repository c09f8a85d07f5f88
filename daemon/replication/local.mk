daemon_libdaemon_la_SOURCES += \
	daemon/replication/confirmations.c daemon/replication/confirmations.h \
	daemon/replication/download.c daemon/replication/download.h \
	daemon/replication/duty.c daemon/replication/duty.h \
	daemon/replication/follower.c daemon/replication/follower.h daemon/replication/lag.h \
	daemon/replication/messages.c daemon/replication/messages.h \
	daemon/replication/promotion.c daemon/replication/promotion.h \
	daemon/replication/replication.c daemon/replication/replication.h \
	daemon/replication/standbys.c daemon/replication/standbys.h \
	daemon/replication/terms.c daemon/replication/terms.h \
	daemon/replication/upstream.c daemon/replication/upstream.h
