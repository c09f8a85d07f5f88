lib_libcore_la_SOURCES += \
	lib/tune/wavelet/daubechies.c lib/tune/wavelet/daubechies.h \
	lib/tune/wavelet/lattice.c lib/tune/wavelet/lattice.h lib/tune/wavelet/signals.c \
	lib/tune/wavelet/signals.h lib/tune/wavelet/sparsity.c lib/tune/wavelet/sparsity.h \
	lib/tune/wavelet/wavelet.c
