# Builds and installs the C library: `make -C capi && make -C capi install PREFIX=/usr/local`.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
PROFILE ?= release
CARGO ?= cargo
CARGO_TARGET_DIR ?= ../target

BUILT = $(CARGO_TARGET_DIR)/$(PROFILE:dev=debug)
VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../Cargo.toml)
SONAME = libpilaster.so.0
SYSTEM_LIBS = -lpthread -lm -ldl

# A pkg-config file that links with $(1).
describe = sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@VERSION@|$(VERSION)|' \
	-e 's|@LIBS@|$(1)|' -e 's|@SYSTEM_LIBS@|$(SYSTEM_LIBS)|' pilaster.pc.in

ifneq ($(words $(PREFIX) $(LIBDIR)) $(filter-out /%,$(PREFIX) $(LIBDIR)),2 )
$(error PREFIX and LIBDIR must be absolute paths without spaces, which pkg-config's users cannot handle)
endif

.PHONY: all install

all:
	$(CARGO) build --locked --package pilaster-capi --profile $(PROFILE) --target-dir "$(CARGO_TARGET_DIR)"

# It builds nothing, so that root can run it without Rust.
install:
	@test -f "$(BUILT)/libpilaster.so" || { echo "run make first, with the same PROFILE" >&2; exit 1; }
	install -D -m 644 include/pilaster.h "$(DESTDIR)$(PREFIX)/include/pilaster.h"
	install -D -m 644 "$(BUILT)/libpilaster.a" "$(DESTDIR)$(LIBDIR)/libpilaster.a"
	install -D -m 755 "$(BUILT)/libpilaster.so" "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libpilaster.so"
	install -d "$(DESTDIR)$(LIBDIR)/pkgconfig"
	$(call describe,-L$${libdir} -lpilaster) > "$(DESTDIR)$(LIBDIR)/pkgconfig/pilaster.pc"
	$(call describe,$${libdir}/libpilaster.a $(SYSTEM_LIBS)) > "$(DESTDIR)$(LIBDIR)/pkgconfig/pilaster-static.pc"
