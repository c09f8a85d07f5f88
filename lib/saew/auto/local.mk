lib_libcore_la_SOURCES += \
	lib/saew/auto/active.c lib/saew/auto/active.h lib/saew/auto/auto.c lib/saew/auto/ball.c \
	lib/saew/auto/ball.h lib/saew/auto/clipping.c lib/saew/auto/clipping.h \
	lib/saew/auto/covariance.c lib/saew/auto/covariance.h lib/saew/auto/experts.c \
	lib/saew/auto/experts.h lib/saew/auto/format1.c lib/saew/auto/format1.h \
	lib/saew/auto/health.c lib/saew/auto/health.h lib/saew/auto/memory.c lib/saew/auto/memory.h \
	lib/saew/auto/reader.c lib/saew/auto/reader.h \
	lib/saew/auto/sample.c lib/saew/auto/sample.h lib/saew/auto/scale.c lib/saew/auto/scale.h \
	lib/saew/auto/session.c lib/saew/auto/session.h lib/saew/auto/stepwise.c \
	lib/saew/auto/stepwise.h lib/saew/auto/tail.c lib/saew/auto/tail.h
lib_libcore_la_SOURCES += lib/saew/auto/assess.c lib/saew/auto/assess.h \
	lib/saew/auto/path.c lib/saew/auto/path.h lib/saew/auto/response.c lib/saew/auto/response.h
