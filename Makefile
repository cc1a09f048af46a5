# Run ./bootstrap, or ./configure and then make. docs/install.md lists the targets and variables.
CONFIGURED := .
BUILD := $(patsubst ./%,%,$(CONFIGURED)/build)

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean distclean
all:

include $(CONFIGURED)/config.mk

# What a part's rules.mk adds to.
PRODUCTS :=      # Under $(BUILD)/{bin,lib,share}: built by `all`, and installed at the same place.
UNIT_FOLDERS :=  # Whose C++ sources are compiled as one.
TEST_NEEDS :=    # Built before any test script runs.
TEST_PROGRAMS := # Further executables that print TAP.
TEST_ENV :=      # NAME=value pairs for every test.

include mk/compile.mk
include mk/library.mk
include mk/programs.mk
include $(sort $(wildcard src/*/rules.mk src/dropin/*/rules.mk test/*/rules.mk \
                          test/dropin/*/rules.mk \
                          examples/rules.mk examples/*/rules.mk bench/rules.mk))
include mk/package.mk
include mk/check.mk
include mk/install.mk
include mk/lint.mk

all: $(PRODUCTS)

clean:
	rm -rf $(BUILD)

distclean: clean
	rm -rf $(addprefix $(CONFIGURED)/,config.mk config.log config.status autom4te.cache)
	$(if $(filter-out .,$(CONFIGURED)),rm -f $(CONFIGURED)/Makefile)

$(CONFIGURED)/config.mk: configure mk/config.mk.in
	@test -x $(CONFIGURED)/config.status || { echo 'Run ./configure first.' >&2; exit 1; }
	cd $(CONFIGURED) && ./config.status --quiet --recheck && ./config.status --quiet

# A tarball carries its own configure, and must not need autoconf.
configure: $(if $(wildcard .git),configure.ac $(wildcard m4/*.m4) include/ofishim/status.h)
	autoconf --force
	@rm -rf autom4te.cache configure~
