lib_libcore_la_SOURCES += \
	lib/tune/ridge/ridge.c lib/tune/ridge/srba.c lib/tune/ridge/srba.h
