# The takeover on what Debian lacks. test/shell/takeover*.t have the rest.
.PHONY: check-mpich5

# A conda environment. One under $(BUILD) is installed when it is first needed.
MPICH5 := $(BUILD)/conda-mpich5
$(BUILD)/conda-mpich5:
	@command -v micromamba >/dev/null || \
	    { echo 'Install micromamba, or set MPICH5 to the prefix of an MPICH 5.' >&2; exit 1; }
	micromamba create --yes --quiet -p '$(abspath $@)' -c conda-forge 'mpich=5'

# A second build, for both of that MPICH's ABIs.
check-mpich5: $(MPICH5)
	@mkdir -p $(BUILD)/mpich5
	cd $(BUILD)/mpich5 && $(CURDIR)/configure --quiet LDFLAGS=-Wl,-rpath,$(abspath $<)/lib \
	    --with-mpi=$(abspath $<)/bin/mpicc_abi,$(abspath $<)/bin/mpicc
	+MPICH_CC='$(CC)' LD_LIBRARY_PATH=$(abspath $<)/lib $(MAKE) -C $(BUILD)/mpich5 check \
	    TESTS='shell/takeover.t shell/armci.t shell/mpi-windows.t'
