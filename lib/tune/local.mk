lib_libcore_la_SOURCES += \
	lib/tune/data.c \
	lib/tune/data.h \
	lib/tune/folds.c \
	lib/tune/folds.h \
	lib/tune/gram.c \
	lib/tune/hessian.c \
	lib/tune/hessian.h \
	lib/tune/input.c \
	lib/tune/input.h \
	lib/tune/lasso.c \
	lib/tune/result.c \
	lib/tune/result.h \
	lib/tune/rows.c \
	lib/tune/rows.h \
	lib/tune/run.c \
	lib/tune/run.h \
	lib/tune/search.c \
	lib/tune/search.h \
	lib/tune/solver.c \
	lib/tune/solver.h \
	lib/tune/tune.c \
	lib/tune/tune.h
