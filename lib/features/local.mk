lib_libcore_la_SOURCES += \
	lib/features/stage.c lib/features/stage.h lib/features/table.c lib/features/table.h
lib_libcore_la_SOURCES += lib/features/evictor.c lib/features/evictor.h
