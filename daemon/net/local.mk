daemon_libdaemon_la_SOURCES += \
	daemon/net/access.c daemon/net/access.h daemon/net/endpoint.c daemon/net/endpoint.h \
	daemon/net/keys.c daemon/net/keys.h daemon/net/publisher.c daemon/net/publisher.h \
	daemon/net/server.c daemon/net/server.h daemon/net/unread.c daemon/net/unread.h \
	daemon/net/watch.c daemon/net/watch.h
daemon_libdaemon_la_SOURCES += daemon/net/subscriptions.c daemon/net/subscriptions.h
daemon_libdaemon_la_SOURCES += \
	daemon/net/exchange.c daemon/net/exchange.h daemon/net/lanes.c daemon/net/lanes.h
daemon_libdaemon_la_SOURCES += daemon/net/held.c daemon/net/held.h
