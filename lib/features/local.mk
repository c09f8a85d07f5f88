lib_libcore_la_SOURCES += \
	lib/features/stage.c lib/features/stage.h lib/features/table.c lib/features/table.h
lib_libcore_la_SOURCES += lib/features/evictor.c lib/features/evictor.h
lib_libcore_la_SOURCES += \
	lib/features/cross_set.c lib/features/cross_set.h lib/features/cross_search.c \
	lib/features/cross_search.h lib/features/pair_scores.c lib/features/pair_scores.h
