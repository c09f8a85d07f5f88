# The file readers. Whoever links them provides lib/base/error.c.
noinst_LTLIBRARIES += clients/read/libread.la
clients_read_libread_la_SOURCES = \
	clients/read/cell.c clients/read/cell.h clients/read/csv.c clients/read/date.c \
	clients/read/date.h clients/read/flags.c clients/read/format.c clients/read/format.h \
	clients/read/infer.c clients/read/input.c clients/read/input.h clients/read/jsonl.c \
	clients/read/label.c clients/read/label.h clients/read/layout.c clients/read/layout.h \
	clients/read/number.c clients/read/number.h clients/read/reader.c clients/read/reader.h \
	clients/read/record.c clients/read/record.h clients/read/rows.c clients/read/rows.h \
	clients/read/scan.h clients/read/shape.c clients/read/shape.h clients/read/svmlight.c clients/read/sheet.c \
	clients/read/sheet.h clients/read/text.c clients/read/text.h clients/read/vw.c
clients_read_libread_la_LIBADD = $(ZLIB_LIBS) $(CSV_LIBS) $(JANSSON_LIBS) $(UNISTRING_LIBS)
