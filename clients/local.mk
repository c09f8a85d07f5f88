# libclient is the C client with its internals in reach, for saew.
noinst_LTLIBRARIES += clients/libclient.la
clients_libclient_la_SOURCES = clients/client/client.c clients/client/client.h \
	clients/client/keys.c clients/client/keys.h clients/client/learn.c clients/client/learn.h \
	clients/client/request.c clients/client/sum.c clients/client/sum.h \
	clients/client/newest.c clients/client/newest.h \
	clients/client/link.c clients/client/link.h clients/client/pipeline.c \
	clients/client/pipeline.h clients/client/reply.c clients/client/reply.h \
	clients/client/rows.h clients/client/send.c clients/client/subscriber.c
clients_libclient_la_SOURCES += clients/client/detail.c
clients_libclient_la_LIBADD = common/wire/libwire.la $(ZMQ_LIBS)

lib_LTLIBRARIES += clients/libsaew-client.la
clients_libsaew_client_la_SOURCES = lib/base/block.c lib/base/error.c
clients_libsaew_client_la_LIBADD = clients/libclient.la
# Not AM_LDFLAGS: a library that uses no LAPACK should not carry its search path.
clients_libsaew_client_la_LDFLAGS = -Wl,--as-needed -version-info 3:0:3 -no-undefined
include_HEADERS += clients/client/saew-client.h
pkgconfig_DATA += clients/saew-client.pc

# The examples see only the public header and the shared library, as a user's program does.
noinst_PROGRAMS += clients/examples/producer clients/examples/subscriber
clients_examples_producer_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/clients/client
clients_examples_producer_LDADD = clients/libsaew-client.la
clients_examples_subscriber_CPPFLAGS = $(clients_examples_producer_CPPFLAGS)
clients_examples_subscriber_LDADD = clients/libsaew-client.la
examplesdir = $(docdir)/examples
examples_DATA = clients/examples/producer.c clients/examples/subscriber.c

completiondir = $(datadir)/bash-completion/completions
nodist_completion_DATA = clients/completion/saew
clients/completion/saew: clients/cli/saew.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $(srcdir)/clients/cli/saew.bash >$@

# The man page is made by running saew, which a cross build cannot do.
if !CROSS_COMPILING
nodist_man1_MANS = clients/saew.1
endif
clients/saew.1: clients/saew$(EXEEXT) clients/cli/manual.sh
	$(AM_V_GEN)$(SHELL) $(srcdir)/clients/cli/manual.sh clients/saew$(EXEEXT) >$@.new && mv $@.new $@
EXTRA_DIST += clients/cli/manual.sh clients/cli/saew.bash
CLEANFILES += clients/completion/saew clients/saew.1

bin_PROGRAMS += clients/saew
clients_saew_LDADD = common/libaddress.la common/store/libstore.la \
	clients/libclient.la clients/read/libread.la lib/libcore.la $(JANSSON_LIBS) \
	$(MICROHTTPD_LIBS) $(UV_LIBS) -lpthread
clients_saew_SOURCES = \
	clients/cli/arguments.c clients/cli/command.h clients/cli/connection.c \
	clients/cli/connection.h clients/cli/export.c clients/cli/export.h \
	clients/cli/files.c \
	clients/cli/copies.c clients/cli/copies.h clients/cli/shuffle.c clients/cli/shuffle.h \
	clients/cli/files.h clients/cli/gradients.c clients/cli/gradients.h clients/cli/help.c \
	clients/cli/interrupt.c clients/cli/interrupt.h clients/cli/main.c clients/cli/output.c \
	clients/cli/output.h clients/cli/settings.c clients/cli/settings.h clients/cli/source.c \
	clients/cli/source.h clients/cli/shared_schema.c clients/cli/shared_schema.h \
	clients/cli/commands/ahead.c clients/cli/commands/ahead.h \
	clients/cli/commands/promote.c \
	clients/cli/commands/backup.c clients/cli/commands/commands.h clients/cli/commands/demo.c \
	clients/cli/commands/feed.c clients/cli/commands/fit.c clients/cli/commands/keygen.c \
	clients/cli/commands/models.c clients/cli/commands/predict.c clients/cli/commands/screen.c \
	clients/cli/commands/screen.h clients/cli/commands/status.c clients/cli/commands/tune.c \
	clients/cli/commands/tune_report.c clients/cli/commands/tune_report.h \
	clients/cli/commands/tune_rows.c clients/cli/commands/tune_rows.h \
	clients/cli/commands/tune_signals.c clients/cli/commands/tune_signals.h \
	clients/cli/commands/watch.c
clients_saew_SOURCES += clients/cli/commands/move.c clients/cli/replacing.c clients/cli/replacing.h
clients_saew_SOURCES += clients/cli/packed_record.c clients/cli/packed_record.h
clients_saew_SOURCES += clients/cli/keep.c clients/cli/keep.h
clients_saew_SOURCES += clients/cli/commands/serve.c clients/cli/serve/answer.c \
	clients/cli/serve/answer.h clients/cli/serve/routes.c clients/cli/serve/routes.h \
	clients/cli/serve/site.c clients/cli/serve/site.h
clients_saew_SOURCES += clients/cli/weight_table.c clients/cli/weight_table.h
clients_saew_SOURCES += clients/cli/margins.c clients/cli/margins.h clients/cli/spool.c \
	clients/cli/spool.h clients/cli/commands/eval.c clients/cli/commands/eval_report.c \
	clients/cli/commands/eval_report.h clients/cli/commands/eval_rows.c \
	clients/cli/commands/eval_rows.h
clients_saew_SOURCES += clients/cli/late_source.c clients/cli/late_source.h
