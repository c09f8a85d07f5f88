lib_libcore_la_SOURCES += \
	lib/saew/affine.c lib/saew/affine.h lib/saew/boa.c lib/saew/boa.h lib/saew/corners.c \
	lib/saew/corners.h lib/saew/learner.h lib/saew/paper.c lib/saew/projection.c \
	lib/saew/projection.h lib/saew/settings.h \
	lib/saew/paper.h lib/saew/schedule.c lib/saew/schedule.h lib/saew/status.h
lib_libcore_la_SOURCES += lib/saew/assessment.h lib/saew/information.c lib/saew/information.h
