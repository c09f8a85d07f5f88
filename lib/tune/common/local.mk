lib_libcore_la_SOURCES += \
	lib/tune/common/active_set.c lib/tune/common/conjugate.c lib/tune/common/conjugate.h \
	lib/tune/common/data.c lib/tune/common/data.h lib/tune/common/design.c \
	lib/tune/common/design.h lib/tune/common/early_stopping.c lib/tune/common/early_stopping.h \
	lib/tune/common/folds.c lib/tune/common/folds.h lib/tune/common/gram.c \
	lib/tune/common/grouping.c lib/tune/common/grouping.h lib/tune/common/merge.c \
	lib/tune/common/hessian.c lib/tune/common/hessian.h lib/tune/common/input.c \
	lib/tune/common/input.h lib/tune/common/problem.c lib/tune/common/problem.h \
	lib/tune/common/result.c lib/tune/common/result.h lib/tune/common/run.c \
	lib/tune/common/run.h lib/tune/common/search.c lib/tune/common/search.h \
	lib/tune/common/solver.c lib/tune/common/solver.h lib/tune/common/tasks.c \
	lib/tune/common/tasks.h lib/tune/common/tune.h
lib_libcore_la_SOURCES += lib/tune/common/contrasts.c lib/tune/common/contrasts.h \
	lib/tune/common/warm_up.c
