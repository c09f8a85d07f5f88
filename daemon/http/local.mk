daemon_libdaemon_la_SOURCES += \
	daemon/http/address.c daemon/http/address.h daemon/http/body.c daemon/http/body.h \
	daemon/http/http.c daemon/http/http.h daemon/http/live.c daemon/http/metrics.c \
	daemon/http/routes.c daemon/http/routes.h
nodist_daemon_libdaemon_la_SOURCES = daemon/http/page.c
daemon_libdaemon_la_LIBADD += $(MICROHTTPD_LIBS) $(JANSSON_LIBS)

# The page is compiled in, so that the daemon needs no files to serve it.
page_files = daemon/http/page.html daemon/http/page.css daemon/http/page.js
EXTRA_DIST += $(page_files)
CLEANFILES += daemon/http/page.c
daemon/http/page.c: $(page_files)
	$(AM_V_GEN)$(MKDIR_P) daemon/http && for ending in html css js; do \
		echo "const unsigned char page_$$ending[] = {"; \
		od -An -v -tu1 $(top_srcdir)/daemon/http/page.$$ending | $(SED) 's/[0-9][0-9]*/&,/g'; \
		echo "0};"; \
	done >$@.new && mv $@.new $@
