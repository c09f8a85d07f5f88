lib_libcore_la_SOURCES += \
	lib/loss/loss.c lib/loss/loss.h lib/loss/softmax.c lib/loss/softmax.h \
	lib/loss/validate.c lib/loss/validate.h
