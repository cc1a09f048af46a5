# Formatting, static analysis and the ABI guard. `make lint FILES='a.cpp b.t'` checks only those.
.PHONY: lint lint-format lint-tidy lint-shell lint-python format abi-check abi-baseline

FILES = $(shell find .ci bootstrap bench docs examples include mk src test -type f 2>/dev/null)
C_FILES = $(filter %.c %.h %.cpp %.hpp,$(FILES))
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

# One target a source, so that -j shares them out. Headers are checked where they are included.
TIDY_FLAGS += $(INCLUDES) $(CPPFLAGS) $(WARNINGS) $(TOOL_CFLAGS) $(CMOCKA_CFLAGS) \
              $(MPI_CFLAGS_$(firstword $(MPIS))) -fno-caret-diagnostics
# At its default depth the analyzer takes longer than all other checks together.
TIDY_FLAGS += -Xclang -analyzer-config -Xclang max-nodes=10000
ifneq ($(filter lint lint-tidy,$(MAKECMDGOALS)),)
TIDY_TARGETS := $(addprefix tidy/,$(sort $(filter %.c %.cpp,$(FILES))))
.PHONY: $(TIDY_TARGETS)
lint-tidy: $(TIDY_TARGETS)
$(TIDY_TARGETS): tidy/%:
	@echo '  TIDY  $*'
	$(Q)clang-tidy --quiet $* -- -std=$(if $(filter %.c,$*),c11,c++20) $(TIDY_FLAGS)
endif

# The baseline is of x86-64 and GCC, and changes only when a release adds to the ABI.
ABI_BASELINE := src/api/libofishim.abi
$(BUILD)/libofishim.abi: $(LIB_SHARED)
	@readelf --sections $< | grep -q debug_info || { echo 'The ABI guard needs -g.' >&2; exit 1; }
	abidw --headers-dir include --drop-private-types --exported-interfaces-only --no-elf-needed \
	    --no-show-locs --no-corpus-path --no-comp-dir-path --type-id-style hash --out-file $@ $<

abi-check: $(BUILD)/libofishim.abi
	abidiff $(ABI_BASELINE) $< || \
	    { echo 'If this only adds to the ABI, record it: make abi-baseline' >&2; exit 1; }

abi-baseline: $(BUILD)/libofishim.abi
	cp $< $(ABI_BASELINE)
