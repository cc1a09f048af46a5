# `make check-rdma`: real RDMA providers. verbs runs on Soft-RoCE in an emulated guest, and psm3 over
# sockets. `make check-rdma-short` is the part that CI runs.
.PHONY: check-rdma check-rdma-short

# As LIBFABRICS of check-matrix.
RDMA_LIBFABRICS := system $(BUILD)/libfabric-2.6.0
# A conda environment with Intel MPI's libfabric, which has psm3.
PSM3 := $(BUILD)/conda-psm3
$(BUILD)/conda-psm3:
	@command -v micromamba >/dev/null || \
	    { echo "Install micromamba, or set PSM3 to the prefix of Intel MPI's runtime." >&2; exit 1; }
	micromamba create --yes --quiet -p '$(abspath $@)' -c conda-forge impi_rt

RDMA_TESTS := $(patsubst %,$(BUILD)/test/api/%_test,rdma rma tagged channel collective rails model)
run_rdma = $(TEST_ENV) TEST_TIMEOUT=0 TEST_JOBS=1 TEST_PSM3='$(abspath $(PSM3))' \
    TEST_LIBFABRICS='$(foreach place,$1,$(if $(filter system,$(place)),system,$(abspath $(place))))' \
    test/harness/run-tests --verbose

check-rdma: all $(RDMA_TESTS) $(TEST_NEEDS) $(filter-out system,$(RDMA_LIBFABRICS)) $(PSM3)
	$(Q)$(call run_rdma,$(RDMA_LIBFABRICS)) test/rdma/verbs.t test/rdma/psm3.t

check-rdma-short: $(BUILD)/bin/ofishim $(RDMA_TESTS)
	$(Q)TEST_SHORT=1 $(call run_rdma,system) test/rdma/verbs.t
