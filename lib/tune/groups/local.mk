lib_libcore_la_SOURCES += \
	lib/tune/groups/discover.c lib/tune/groups/discover.h lib/tune/groups/group_lasso.c \
	lib/tune/groups/group_lasso.h lib/tune/groups/groups.c \
	lib/tune/groups/smooth.c lib/tune/groups/smooth.h
