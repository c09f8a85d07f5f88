include_HEADERS += clients/client/saew-client.h

bin_PROGRAMS += clients/saew
clients_saew_SOURCES = clients/cli/arguments.c clients/cli/command.h clients/cli/commands.h \
	clients/cli/files.c clients/cli/files.h clients/cli/help.c clients/cli/main.c \
	clients/cli/output.c clients/cli/output.h
clients_saew_LDADD = lib/libcore.la $(JANSSON_LIBS)
