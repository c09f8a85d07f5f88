# The files of a state directory, which saewd writes and saew can take a model from.
noinst_LTLIBRARIES += common/store/libstore.la
common_store_libstore_la_SOURCES = common/store/blob_log.c common/store/blob_log.h \
	common/store/blob_stream.c common/store/blob_stream.h common/store/model_file.c \
	common/store/model_file.h
common_store_libstore_la_LIBADD = $(SQLITE_LIBS) $(XXHASH_LIBS) $(MSGPACK_LIBS)
