daemon_libdaemon_la_SOURCES += \
	daemon/base/log.c daemon/base/log.h daemon/base/names.h daemon/base/units.h
daemon_libdaemon_la_SOURCES += daemon/base/fiber.c daemon/base/fiber.h
