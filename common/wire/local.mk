# The codec of the daemon and the C client. Whoever links it provides lib/base/error.c.
noinst_LTLIBRARIES += common/wire/libwire.la
common_wire_libwire_la_SOURCES = common/wire/certificate.c common/wire/classes.c common/wire/decode.c common/wire/read.c \
	common/wire/endpoints.c common/wire/text.c common/wire/wire.h common/wire/write.c
common_wire_libwire_la_LIBADD = $(MSGPACK_LIBS) $(UNISTRING_LIBS)
