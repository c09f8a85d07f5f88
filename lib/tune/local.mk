lib_libcore_la_SOURCES += \
	lib/tune/tune.c
