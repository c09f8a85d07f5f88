lib_libcore_la_SOURCES += \
	lib/tune/lasso/lasso.c lib/tune/lasso/multinomial.c
