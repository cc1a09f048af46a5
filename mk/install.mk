# Installing, and making the release tarball.
.PHONY: install uninstall dist distcheck

install: all
install uninstall:
	@DESTDIR='$(DESTDIR)' bindir='$(bindir)' libdir='$(libdir)' includedir='$(includedir)' \
	    datarootdir='$(datarootdir)' mandir='$(mandir)' \
	    mk/install-files $@ $(BUILD) $(patsubst $(BUILD)/%,%,$(sort $(PRODUCTS)))

TARBALL := $(BUILD)/ofishim-$(VERSION).tar.gz

dist: configure
	@test -e .git || { echo 'make dist needs a git checkout.' >&2; exit 1; }
	@mkdir -p $(BUILD)
	{ git ls-files -z; printf configure; } | tar --create --null --files-from - \
	    --transform 's|^|ofishim-$(VERSION)/|S' --owner 0 --group 0 --numeric-owner --mode go-w \
	    --mtime "@$$(git log -1 --format=%ct)" --use-compress-program 'gzip -9n' --file $(TARBALL)

distcheck: dist
	+mk/distcheck $(TARBALL) $(DISTCHECK_FLAGS)
