lib_libcore_la_SOURCES += \
	lib/layer/cell.h lib/layer/contest.h lib/layer/excerpt.c lib/layer/excerpt.h \
	lib/layer/fields.h lib/layer/grid.c lib/layer/grid.h lib/layer/job.c \
	lib/layer/job.h lib/layer/layer.c lib/layer/mixer.c lib/layer/mixer.h \
	lib/layer/referee.c lib/layer/referee.h lib/layer/row.h lib/layer/sparse.c \
	lib/layer/sparse.h lib/layer/stream.c lib/layer/stream.h lib/layer/tracker.c \
	lib/layer/tracker.h lib/layer/typical.c lib/layer/typical.h lib/layer/verdict.c \
	lib/layer/verdict.h lib/layer/window.c lib/layer/window.h lib/layer/shift.c \
	lib/layer/shift.h
