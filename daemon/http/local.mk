daemon_libdaemon_la_SOURCES += \
	daemon/http/body.c daemon/http/body.h \
	daemon/http/history.c daemon/http/history.h daemon/http/http.c daemon/http/http.h \
	daemon/http/live.c daemon/http/metrics.c daemon/http/ranking.c daemon/http/ranking.h \
	daemon/http/routes.c daemon/http/routes.h
nodist_daemon_libdaemon_la_SOURCES = daemon/http/page.c
daemon_libdaemon_la_LIBADD += common/libaddress.la $(MICROHTTPD_LIBS) $(JANSSON_LIBS) $(UNISTRING_LIBS)

# The page is compiled in, so that the daemon needs no files to serve it.
page_files = \
	daemon/http/page/page.html daemon/http/page/page.css daemon/http/page/page.js \
	daemon/http/page/card.js daemon/http/page/chart.js daemon/http/page/dom.js \
	daemon/http/page/format.js daemon/http/page/history.js
EXTRA_DIST += $(page_files)
CLEANFILES += daemon/http/page.c
daemon/http/page.c: $(page_files)
	$(AM_V_GEN)$(MKDIR_P) daemon/http && for file in $(page_files); do \
		echo "const unsigned char $$(basename $$file | tr . _)[] = {"; \
		od -An -v -tu1 $(top_srcdir)/$$file | $(SED) 's/[0-9][0-9]*/&,/g'; \
		echo "0};"; \
	done >$@.new && mv $@.new $@
