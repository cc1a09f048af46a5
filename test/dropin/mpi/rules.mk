# The plain MPI program that test/shell/mpi-windows.t runs under `ofishim run`.
MPI_JOB_SOURCES := $(sort $(wildcard test/dropin/mpi/*.c)) test/support/gpu.c

define mpi_job
TEST_NEEDS += $2 $2.so
$2 $2.so: private EXTRA_LIBS += $$(CMOCKA_LIBS) $$(MPI_LIBS_$1) -ldl
$2: $(call mpi_objects,$1,$(MPI_JOB_SOURCES)) ; $$(link_program)
$2.so: $(call mpi_objects,$1,$(MPI_JOB_SOURCES)) ; $$(link_shared)
endef
$(foreach mpi,$(MPIS),$(eval $(call mpi_job,$(mpi),$(BUILD)/test/dropin/mpi/$(mpi))))
