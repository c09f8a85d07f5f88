lib_libcore_la_SOURCES += \
	lib/model/host.h lib/model/classes.c lib/model/learn.c lib/model/model.c lib/model/model.h lib/model/options.c \
	lib/model/options.h \
	lib/model/option_table.c lib/model/option_table.h lib/model/saved_options.c \
	lib/model/saved_options.h lib/model/query.c lib/model/refit.c lib/model/save.c
lib_libcore_la_SOURCES += lib/model/loss_monitor.c lib/model/loss_monitor.h
lib_libcore_la_SOURCES += lib/model/running_constant.c lib/model/running_constant.h
lib_libcore_la_SOURCES += lib/model/old_formats.c lib/model/old_formats.h
lib_libcore_la_SOURCES += lib/model/weight.c lib/model/weight.h lib/model/work.c lib/model/work.h
lib_libcore_la_SOURCES += lib/model/budget.c lib/model/budget.h
lib_libcore_la_SOURCES += \
	lib/model/cross_keys.c lib/model/cross_keys.h lib/model/cross_refit.c lib/model/cross_refit.h \
	lib/model/factors.c lib/model/factors.h
lib_libcore_la_SOURCES += lib/model/detail.c lib/model/detail.h
lib_libcore_la_SOURCES += lib/model/restart.c
lib_libcore_la_SOURCES += lib/model/predict_slice.c
lib_libcore_la_SOURCES += \
	lib/model/late/late.c lib/model/late/packed_row.c lib/model/late/packed_row.h \
	lib/model/late/queue.c lib/model/late/queue.h lib/model/late/waiting.c lib/model/late/waiting.h
