ifeq ($(WITH_TOOL),yes)
$(call program_rules,test/tool/cluster_test.cpp,$(call objects,$(patsubst %,src/tool/%.cpp,\
    text doctor/comparison doctor/link doctor/link_diagnosis)) $(LIB_ARCHIVE))
$(BUILD)/test/tool/cluster_test: private EXTRA_LIBS += $(CMOCKA_LIBS)
TEST_PROGRAMS += $(BUILD)/test/tool/cluster_test
endif

$(call program_rules,test/tool/thrower.cpp,$(LIB_SHARED))
$(call program_rules,test/tool/remote_shell.c)
TEST_NEEDS += $(BUILD)/test/tool/thrower $(BUILD)/test/tool/remote_shell
check-nwchem: $(BUILD)/test/tool/remote_shell

# `make check-slurm`: doctor and a job under a Slurm that runs on the test hosts.
.PHONY: check-slurm
check-slurm: all $(TEST_NEEDS)
	$(Q)$(TEST_ENV) test/harness/run-tests --verbose test/tool/slurm.t

define troubled_job
TEST_NEEDS += $2
$2: private EXTRA_LIBS += $$(MPI_LIBS_$1)
$2: $(call armci_objects,$1,comex,test/tool/troubled.c) $(call armci_prefix,$1,comex)/lib/libarmci.so
	$$(link_program)
endef
$(foreach mpi,$(MPIS),$(eval $(call troubled_job,$(mpi),$(BUILD)/test/tool/troubled-$(mpi))))
tidy/test/tool/troubled.c: TIDY_FLAGS += $(call armci_includes,comex)
