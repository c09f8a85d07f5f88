lib_libcore_la_SOURCES += \
	lib/ensemble/adagrad.c lib/ensemble/adagrad.h \
	lib/ensemble/cell.h \
	lib/ensemble/clamp.h \
	lib/ensemble/ensemble.c lib/ensemble/ensemble.h \
	lib/ensemble/examples.h \
	lib/ensemble/grid.c lib/ensemble/grid.h \
	lib/ensemble/history.c lib/ensemble/history.h \
	lib/ensemble/kept_row.c lib/ensemble/kept_row.h \
	lib/ensemble/line_fit.c lib/ensemble/line_fit.h \
	lib/ensemble/median_of_means.c lib/ensemble/median_of_means.h \
	lib/ensemble/mixer.c lib/ensemble/mixer.h \
	lib/ensemble/multiclass.c lib/ensemble/multiclass.h \
	lib/ensemble/paired_test.h \
	lib/ensemble/past_groups.c lib/ensemble/past_groups.h \
	lib/ensemble/peaks.h \
	lib/ensemble/plain.c \
	lib/ensemble/refit_data.c lib/ensemble/refit_data.h \
	lib/ensemble/refit_errors.c lib/ensemble/refit_errors.h \
	lib/ensemble/refit_job.c lib/ensemble/refit_job.h \
	lib/ensemble/refit_result.c lib/ensemble/refit_result.h \
	lib/ensemble/refits.c lib/ensemble/refits.h \
	lib/ensemble/row.h \
	lib/ensemble/row_stats.c lib/ensemble/row_stats.h \
	lib/ensemble/row_weights.h \
	lib/ensemble/selector.c lib/ensemble/selector.h \
	lib/ensemble/sorting.c lib/ensemble/sorting.h \
	lib/ensemble/sparse_pair.c lib/ensemble/sparse_pair.h \
	lib/ensemble/spreads.c lib/ensemble/spreads.h \
	lib/ensemble/start.c lib/ensemble/start.h \
	lib/ensemble/window.c lib/ensemble/window.h
