# The codec of the daemon and the C client. Whatever links it also links libcore, for lib/error.c.
noinst_LTLIBRARIES += lib/wire/libwire.la
lib_wire_libwire_la_SOURCES = lib/wire/certificate.c lib/wire/decode.c lib/wire/read.c \
	lib/wire/text.c lib/wire/wire.h lib/wire/write.c
lib_wire_libwire_la_LIBADD = $(MSGPACK_LIBS)
