# `make check-matrix`: the tests on several libfabrics and every software provider.
.PHONY: check-matrix

# "system", prefixes or their lib folders. Those under $(BUILD) are installed from conda-forge.
LIBFABRICS := $(BUILD)/libfabric-1.15.2 system $(BUILD)/libfabric-1.22.0 $(BUILD)/libfabric-2.6.0
# Further include folders to compile against: conda-forge's 2.x packages have none.
LIBFABRIC_HEADERS :=
# As TEST_PLACEMENTS. In "mixed" some ranks share memory and the others are remote.
MATRIX_PLACEMENTS := mixed

$(BUILD)/libfabric-%:
	@command -v micromamba >/dev/null || \
	    { echo 'Install micromamba, or set LIBFABRICS to "system" and prefixes.' >&2; exit 1; }
	micromamba create --yes --quiet -p '$(abspath $@)' -c conda-forge libfabric=$*

MATRIX_TESTS := $(addprefix $(BUILD)/test/api/,rma_test tagged_test channel_test)
$(call program_rules,test/matrix/mixed_releases.c,$(SUPPORT) $(LIB_SHARED))
$(BUILD)/test/matrix/mixed_releases: private EXTRA_LIBS += $(CMOCKA_LIBS) -ldl
check-matrix: $(filter-out system,$(LIBFABRICS)) $(BUILD)/bin/ofishim $(MATRIX_TESTS) \
              $(BUILD)/test/api/site_variables_test $(BUILD)/test/api/connectivity_test \
              $(BUILD)/test/unit/ofi/endpoint_test $(BUILD)/test/unit/ofi/strangers_test \
              $(BUILD)/test/matrix/mixed_releases $(TEST_NEEDS)
	$(Q)$(TEST_ENV) TEST_TIMEOUT=0 TEST_COMPILE='$(COMPILE_CXX)' \
	    TEST_LIBFABRICS='$(foreach place,$(LIBFABRICS),$(if $(filter system,$(place)),system,$(abspath $(place))))' \
	    TEST_LIBFABRIC_HEADERS='$(LIBFABRIC_HEADERS)' TEST_MATRIX_PLACEMENTS='$(MATRIX_PLACEMENTS)' \
	    test/harness/run-tests --verbose test/matrix/libfabrics.t

# The script runs these programs.
test/shell/fake-profiles.t: | $(MATRIX_TESTS)
