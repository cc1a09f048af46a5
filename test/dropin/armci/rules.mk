# The job that test/shell/armci.t runs: for each MPI and ABI, linked dynamically and statically.
ARMCI_JOB_SOURCES := $(filter-out test/dropin/armci/only_%,$(sort $(wildcard test/dropin/armci/*.c))) \
    test/support/gpu.c

# $(call armci_job,MPI,ABI,PROGRAM,FOLDER OF OUR ARMCI)
define armci_job
TEST_NEEDS += $3 $3-static
$3 $3-static: private EXTRA_LIBS += $$(CMOCKA_LIBS) $$(MPI_LIBS_$1) -ldl
$3 $3-static: $(call armci_objects,$1,$2,$(ARMCI_JOB_SOURCES) test/dropin/armci/only_$2.c)
$3: $(if $(filter comex,$2),$4/libcomex.so) $4/libarmci.so ; $$(link_program)
$3-static: $4/libarmci.a ; $$(link_program)
endef
$(foreach mpi,$(MPIS),$(foreach abi,$(ARMCI_ABIS),$(eval $(call \
    armci_job,$(mpi),$(abi),$(BUILD)/test/dropin/armci/$(mpi)-$(abi),$(call armci_prefix,$(mpi),$(abi))/lib))))

tidy/test/dropin/armci/%: TIDY_FLAGS += $(call armci_includes,$(if $(findstring armci-mpi,$@),armci-mpi,comex))
