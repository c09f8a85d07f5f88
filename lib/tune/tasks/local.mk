lib_libcore_la_SOURCES += \
	lib/tune/tasks/task_groups.c lib/tune/tasks/trace_norm.c lib/tune/tasks/trace_norm.h
