# The file readers. Whoever links them provides lib/base.
noinst_LTLIBRARIES += clients/read/libread.la
clients_read_libread_la_SOURCES = \
	clients/read/batch.h clients/read/options.c clients/read/options.h clients/read/reader.c \
	clients/read/reader.h clients/read/text/date.c clients/read/text/date.h \
	clients/read/text/decimal.cc clients/read/text/decimal.h clients/read/text/input.c \
	clients/read/text/input.h clients/read/text/number.c clients/read/text/number.h \
	clients/read/text/text.c clients/read/text/text.h clients/read/text/words.c \
	clients/read/text/words.h clients/read/row/crosses.c clients/read/row/crosses.h \
	clients/read/table/categories.c clients/read/table/categories.h clients/read/table/doubts.c \
	clients/read/table/doubts.h clients/read/table/schema_save.c clients/read/table/schema_save.h \
	clients/read/row/classes.c clients/read/row/classes.h clients/read/row/labels.c \
	clients/read/row/labels.h clients/read/row/parser.c clients/read/row/parser.h \
	clients/read/row/rows.c clients/read/row/rows.h clients/read/table/cell.c \
	clients/read/table/cell.h clients/read/table/column.c clients/read/table/column.h \
	clients/read/table/columns.c clients/read/table/columns.h clients/read/table/encode.c \
	clients/read/table/encode.h clients/read/table/infer.c clients/read/table/infer.h \
	clients/read/table/roles.c clients/read/table/roles.h clients/read/table/schema.c \
	clients/read/table/schema.h clients/read/format/csv.c clients/read/format/dialect.c \
	clients/read/format/dialect.h clients/read/format/format.c clients/read/format/format.h \
	clients/read/format/jsonl.c clients/read/format/record.c clients/read/format/record.h \
	clients/read/format/svmlight.c clients/read/format/vw.c
clients_read_libread_la_LIBADD = $(ZLIB_LIBS) $(CSV_LIBS) $(JANSSON_LIBS) $(UNISTRING_LIBS)
# decimal.cc needs nothing of the C++ runtime, so this is linked as C.
clients_read_libread_la_LINK = $(LINK)
