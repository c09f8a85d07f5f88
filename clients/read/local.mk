# The file readers. Whoever links them provides lib/base and lib/loss.
noinst_LTLIBRARIES += clients/read/libread.la
clients_read_libread_la_SOURCES = \
	clients/read/flags.c clients/read/format/csv.c clients/read/format/dialect.c \
	clients/read/format/dialect.h clients/read/format/file.c clients/read/format/file.h \
	clients/read/format/format.c clients/read/format/format.h clients/read/format/input.c \
	clients/read/format/input.h clients/read/format/jsonl.c clients/read/format/record.c \
	clients/read/format/record.h clients/read/format/svmlight.c clients/read/format/vw.c \
	clients/read/format/recent_cells.h clients/read/reader.c clients/read/reader.h
clients_read_libread_la_LIBADD = clients/records/librecords.la $(ZLIB_LIBS) $(CSV_LIBS)
