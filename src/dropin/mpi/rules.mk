# The drop-in for MPI's one-sided calls, which the preloaded library loads. Like a takeover's module,
# it names no MPI library, and so fits each one of a family.
MPI_DROP_IN := src/dropin/mpi
UNIT_FOLDERS += $(MPI_DROP_IN)

define mpi_drop_in
PRODUCTS += $2
$2: private EXTRA_LIBS += -Wl,-rpath,'$$$$ORIGIN/../..' -Wl,-z,undefs
$2: $(call mpi_objects,$1,$(call unit,$(MPI_DROP_IN))) \
    $(call objects,src/preload/executable.c src/preload/loaded_file.c src/loader/loaded_files.cpp) \
    $(LIB_SHARED) $(MPI_DROP_IN)/exports.map
	$$(call link_shared)
endef
ifeq ($(WITH_TOOL),yes)
$(foreach mpi,$(MPIS),$(eval $(call mpi_drop_in,$(mpi),$(BUILD)/lib/ofishim/$(mpi)/mpi-windows.so)))
endif
