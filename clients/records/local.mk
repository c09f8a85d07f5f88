# librecords is libsaew-records with its internals in reach. Whoever links it provides lib/base and
# lib/loss.
noinst_LTLIBRARIES += clients/records/librecords.la
clients_records_librecords_la_SOURCES = \
	clients/records/batch.h clients/records/encode.c clients/records/options.h \
	clients/records/row/classes.c clients/records/row/classes.h clients/records/row/crosses.c \
	clients/records/row/crosses.h clients/records/row/labels.c clients/records/row/labels.h \
	clients/records/row/parser.c clients/records/row/parser.h clients/records/row/rows.c \
	clients/records/row/rows.h clients/records/score/export.c clients/records/score/export.h \
	clients/records/score/linear.c clients/records/score/linear.h clients/records/score/products.c \
	clients/records/score/products.h clients/records/scorer.c clients/records/table/arrow.c \
	clients/records/table/arrow.h clients/records/table/arrow_abi.h \
	clients/records/table/categories.c clients/records/table/categories.h \
	clients/records/table/cell.c clients/records/table/cell.h clients/records/table/column.c \
	clients/records/table/column.h clients/records/table/columns.c clients/records/table/columns.h \
	clients/records/table/doubts.c clients/records/table/doubts.h clients/records/table/encode.c \
	clients/records/table/encode.h clients/records/table/encoder.c clients/records/table/encoder.h \
	clients/records/table/infer.c clients/records/table/infer.h clients/records/table/object.c \
	clients/records/table/object.h clients/records/table/roles.c clients/records/table/roles.h \
	clients/records/table/schema.c clients/records/table/schema.h \
	clients/records/table/schema_save.c clients/records/table/schema_save.h \
	clients/records/text/date.c clients/records/text/date.h clients/records/text/decimal.cc \
	clients/records/text/decimal.h clients/records/text/number.c clients/records/text/number.h \
	clients/records/text/text.c clients/records/text/text.h clients/records/text/tokens.cc \
	clients/records/text/tokens.h clients/records/text/words.c clients/records/text/words.h
clients_records_librecords_la_SOURCES += clients/records/evaluate.c \
	clients/records/evaluate/comparison.c clients/records/evaluate/comparison.h \
	clients/records/evaluate/constant.c clients/records/evaluate/constant.h \
	clients/records/evaluate/figures.c clients/records/evaluate/figures.h \
	clients/records/evaluate/row.c clients/records/evaluate/row.h \
	clients/records/evaluate/score.c clients/records/evaluate/score.h \
	clients/records/evaluate/tally.c clients/records/evaluate/tally.h
clients_records_librecords_la_LIBADD = $(JANSSON_LIBS) $(UNISTRING_LIBS) $(ZLIB_LIBS) -lpthread
# The two C++ files need nothing of the C++ runtime, so this is linked as C.
clients_records_librecords_la_LINK = $(LINK)

lib_LTLIBRARIES += clients/libsaew-records.la
clients_libsaew_records_la_SOURCES = lib/base/block.c lib/base/buckets.c lib/base/choices.c \
	lib/base/error.c lib/base/map.c lib/base/names.c lib/base/row_builder.c lib/loss/loss.c \
	lib/loss/softmax.c
clients_libsaew_records_la_LIBADD = clients/records/librecords.la $(XXHASH_LIBS)
# Not AM_LDFLAGS: a library that uses no LAPACK should not carry its search path.
clients_libsaew_records_la_LDFLAGS = -Wl,--as-needed -version-info 0:0:0 -no-undefined
include_HEADERS += clients/records/saew-records.h
pkgconfig_DATA += clients/saew-records.pc
