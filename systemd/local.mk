configdir = $(sysconfdir)/saewd
sysusersdir = $(prefix)/lib/sysusers.d

dist_pkgdata_DATA = systemd/saewd.rules.yml

EXTRA_DIST += systemd/saewd.service.in systemd/saewd.sysusers systemd/saewd.conf \
	systemd/saewd.1.in systemd/saew-serve@.service.in

# The unit and the man page name the installed files, so they are written when they are installed:
# `make install prefix=DIR` gets the right paths too.
WITH_PATHS = $(SED) -e 's|@bindir[@]|$(bindir)|g' -e 's|@configdir[@]|$(configdir)|g' \
	-e 's|@version[@]|$(PACKAGE_VERSION)|g'
installed_config = $(DESTDIR)$(configdir)/saewd.conf
installed_man_page = $(DESTDIR)$(mandir)/man1/saewd.1
installed_unit = $(DESTDIR)$(systemdsystemunitdir)/saewd.service
installed_serve_unit = $(DESTDIR)$(systemdsystemunitdir)/saew-serve@.service
installed_sysusers = $(DESTDIR)$(sysusersdir)/saewd.conf

.PHONY: install-config uninstall-config install-man-page uninstall-man-page install-unit uninstall-unit
install-data-local: install-config install-man-page $(INSTALL_UNIT)
uninstall-local: uninstall-config uninstall-man-page uninstall-unit

# The configuration is the user's once it is there: it is never replaced, nor removed if edited.
install-config:
	$(MKDIR_P) "$(DESTDIR)$(configdir)"
	test -e "$(installed_config)" || $(INSTALL_DATA) $(srcdir)/systemd/saewd.conf "$(installed_config)"

uninstall-config:
	! cmp -s $(srcdir)/systemd/saewd.conf "$(installed_config)" || rm "$(installed_config)"

install-man-page:
	$(MKDIR_P) "$(DESTDIR)$(mandir)/man1"
	$(WITH_PATHS) $(srcdir)/systemd/saewd.1.in >"$(installed_man_page)"
	chmod 644 "$(installed_man_page)"

uninstall-man-page:
	rm -f "$(installed_man_page)"

# A daemon built without libsystemd would never report ready to a Type=notify unit.
if HAVE_SYSTEMD
INSTALL_UNIT = install-unit
endif

install-unit:
	$(MKDIR_P) "$(DESTDIR)$(systemdsystemunitdir)" "$(DESTDIR)$(sysusersdir)"
	$(WITH_PATHS) $(srcdir)/systemd/saewd.service.in >"$(installed_unit)"
	$(WITH_PATHS) $(srcdir)/systemd/saew-serve@.service.in >"$(installed_serve_unit)"
	chmod 644 "$(installed_unit)" "$(installed_serve_unit)"
	$(INSTALL_DATA) $(srcdir)/systemd/saewd.sysusers "$(installed_sysusers)"

uninstall-unit:
	rm -f "$(installed_unit)" "$(installed_serve_unit)" "$(installed_sysusers)"
