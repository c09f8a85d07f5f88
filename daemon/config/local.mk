daemon_libdaemon_la_SOURCES += \
	daemon/config/arguments.c daemon/config/arguments.h daemon/config/places.c \
	daemon/config/places.h daemon/config/settings.c daemon/config/settings.h
daemon_libdaemon_la_SOURCES += daemon/config/limits.c
