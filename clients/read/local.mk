EXTRA_DIST += clients/read/reader.h
