lib_libcore_la_SOURCES += \
	lib/base/archive.c lib/base/archive.h lib/base/block.c lib/base/block.h lib/base/bounds.h \
	lib/base/buckets.c lib/base/buckets.h lib/base/error.c lib/base/error.h lib/base/map.c \
	lib/base/map.h lib/base/row_builder.c lib/base/row_builder.h lib/base/sections.h \
	lib/base/choices.c lib/base/choices.h lib/base/sparse.h
lib_libcore_la_SOURCES += lib/base/feature_name.h lib/base/names.c lib/base/names.h
