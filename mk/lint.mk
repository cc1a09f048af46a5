# Formatting and static analysis. `make lint FILES='a.cpp b.t'` checks only those.
.PHONY: lint lint-format lint-tidy lint-shell lint-python format

FILES = $(shell find .ci bootstrap bench docs examples include mk src test -type f 2>/dev/null)
C_FILES = $(filter %.c %.h %.cpp %.hpp %.cu,$(FILES))
SHELL_FILES = $(shell awk 'FNR == 1 && /^\#(!.*[ \/](ba)?sh$$| shellcheck)/ { print FILENAME } \
    { nextfile }' $(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))

lint: lint-format lint-shell lint-python lint-tidy

format:
	$(Q)clang-format -i $(C_FILES)

lint-format:
	$(Q)$(if $(C_FILES),clang-format --dry-run --Werror $(C_FILES))

lint-shell:
	$(Q)$(if $(SHELL_FILES),shellcheck $(SHELL_FILES))

lint-python:
	$(Q)$(if $(PYTHON_FILES),mypy --strict --cache-dir=$(BUILD)/mypy $(PYTHON_FILES))

# One target a source or unit, so that -j shares them out. Headers are checked where they are included.
TIDY_FLAGS += $(INCLUDES) $(CPPFLAGS) $(WARNINGS) $(TOOL_CFLAGS) $(CMOCKA_CFLAGS) \
              $(MPI_CFLAGS_$(firstword $(MPIS))) -Wthread-safety -fno-caret-diagnostics
# At its default depth the analyzer takes longer than all other checks together.
TIDY_FLAGS += -Xclang -analyzer-config -Xclang max-nodes=10000
ifneq ($(filter lint lint-tidy,$(MAKECMDGOALS)),)
TIDY_SOURCES := $(filter %.c %.cpp,$(FILES))
TIDY_UNITS := $(filter $(patsubst %/,%,$(dir $(filter %.cpp,$(FILES)))),$(UNIT_FOLDERS))
TIDY_FILES := $(filter-out $(wildcard $(TIDY_UNITS:%=%/*.cpp)),$(TIDY_SOURCES))
TIDY_TARGETS := $(addprefix tidy/,$(TIDY_UNITS:%=%/all) $(sort $(TIDY_FILES)))
.PHONY: $(TIDY_TARGETS)
lint-tidy: $(TIDY_TARGETS)
$(TIDY_UNITS:%=tidy/%/all): tidy/%/all: $(call unit,%)
$(TIDY_FILES:%=tidy/%): tidy/%: %
$(TIDY_TARGETS):
	@echo '  TIDY  $(@:tidy/%=%)'
	$(Q)clang-tidy --quiet --config-file=.clang-tidy $< -- \
	    -std=$(if $(filter %.c,$<),c11,c++20) $(TIDY_FLAGS)
endif
