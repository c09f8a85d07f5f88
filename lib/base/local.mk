lib_libcore_la_SOURCES += \
	lib/base/archive.c lib/base/archive.h lib/base/block.c lib/base/block.h lib/base/buckets.c \
	lib/base/buckets.h lib/base/error.c lib/base/error.h lib/base/sections.h
