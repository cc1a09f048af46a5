# `make fuzz` runs libFuzzer on each target for FUZZ_SECONDS. What breaks one is written to
# test/fuzz/findings, where `make check` replays it.
.PHONY: fuzz run-fuzzers
FUZZ_TARGETS = address channel collective elf key requests settings tagged
FUZZ_SECONDS = 60
FUZZ_OBJECTS := $(call objects,$(filter-out %/fuzzer.cpp %_test.cpp,$(sort $(wildcard test/fuzz/*.cpp))))
FUZZ_OBJECTS += $(PRELOAD_REASONING)

FUZZ_REPLAY := $(BUILD)/test/fuzz/replay_test
$(FUZZ_REPLAY): private EXTRA_LIBS += $(CMOCKA_LIBS) -ldl
$(FUZZ_REPLAY): $(call objects,test/fuzz/replay_test.cpp) $(FUZZ_OBJECTS) $(LIB_ARCHIVE)
	$(link_program)
TEST_PROGRAMS += $(FUZZ_REPLAY)

FUZZER := $(BUILD)/test/fuzz/fuzzer
$(FUZZER): private EXTRA_LIBS += -fsanitize=fuzzer -ldl
$(FUZZER): $(call objects,test/fuzz/fuzzer.cpp) $(FUZZ_OBJECTS) $(LIB_ARCHIVE)
	$(link_program)

fuzz:
	$(Q)$(MAKE) run-fuzzers BUILD=$(BUILD)/fuzz CC=clang CXX=clang++ CXXFLAGS='-O1 -g1' \
	    SANITIZE=address,undefined,fuzzer-no-link

run-fuzzers: $(FUZZER)
	$(Q)set -e; for target in $(FUZZ_TARGETS); do \
	    mkdir -p $(BUILD)/corpus/$$target test/fuzz/findings; echo "  FUZZ  $$target"; \
	    LSAN_OPTIONS=suppressions=test/harness/leaks.supp:print_suppressions=0 \
	    TEST_FUZZ_TARGET=$$target $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
	        -print_final_stats=1 -artifact_prefix=test/fuzz/findings/$$target- \
	        $(BUILD)/corpus/$$target; \
	done
