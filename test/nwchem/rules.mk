# `make check-nwchem`: conda-forge's NWChem on ofishim. It takes about ten minutes and 3 GB of disk.
.PHONY: check-nwchem

# Conda environments. Those under $(BUILD) are installed when they are first needed.
NWCHEMS := $(BUILD)/nwchem-mpi_ts $(BUILD)/nwchem-mpi_pr

$(BUILD)/nwchem-%:
	@command -v micromamba >/dev/null || \
	    { echo 'Install micromamba, or set NWCHEMS to conda environments.' >&2; exit 1; }
	micromamba create --yes --quiet -p '$(abspath $@)' -c conda-forge 'nwchem=7.3.1=*$**'

check-nwchem: all $(NWCHEMS)
	$(Q)$(TEST_ENV) TEST_TIMEOUT=0 TEST_NWCHEMS='$(abspath $(NWCHEMS))' \
	    test/harness/run-tests --verbose $(sort $(wildcard test/nwchem/*.t))
