# `make check` runs every test; `make check TESTS='settings tool'` those whose path holds a word.
.PHONY: check test-programs

ALL_TESTS := $(UNIT_TESTS) $(API_TESTS) $(TEST_PROGRAMS) $(sort $(wildcard test/shell/*.t))
matches = $(strip $(foreach word,$(TESTS),$(findstring $(word),$(patsubst $(BUILD)/%,%,$1))))
CHOSEN_TESTS := $(strip $(if $(TESTS),\
    $(foreach test,$(ALL_TESTS),$(if $(call matches,$(test)),$(test))),$(ALL_TESTS)))

TEST_ENV += TEST_BUILD='$(abspath $(BUILD))' TEST_SOURCE='$(CURDIR)' TEST_SANITIZE='$(SANITIZE)' \
    TEST_CC='$(CC) $(SANITIZE_FLAGS)' TEST_CXX='$(CXX) $(SANITIZE_FLAGS)' TEST_MPIS='$(MPIS)' \
    TEST_FABRIC_CFLAGS='$(FABRIC_CFLAGS)' TEST_FABRIC_LIBS='$(FABRIC_LIBS)' \
    $(foreach mpi,$(MPIS),TEST_MPICC_$(mpi)='$(MPICC_$(mpi))' TEST_MPIEXEC_$(mpi)='$(MPIEXEC_$(mpi))' \
        TEST_MPI_CFLAGS_$(mpi)='$(MPI_CFLAGS_$(mpi))' TEST_MPI_LIBS_$(mpi)='$(MPI_LIBS_$(mpi))')

# A script may use any product. A program's own rule says what it needs.
test-programs: $(CHOSEN_TESTS) $(if $(filter %.t,$(CHOSEN_TESTS)),all $(TEST_NEEDS))

ifeq ($(HAVE_CMOCKA),yes)
check: test-programs
	$(Q)$(TEST_ENV) test/harness/run-tests $(if $(filter 1,$(V)),--verbose) $(CHOSEN_TESTS)
else
check:
	$(error The tests need CMocka (libcmocka-dev): install it and run configure again)
endif
