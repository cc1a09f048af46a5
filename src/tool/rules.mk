ifeq ($(WITH_TOOL),yes)
TOOL := $(BUILD)/bin/ofishim
TOOL_FOLDERS := src/tool $(addprefix src/tool/,compare doctor info ping program report run status)
TOOL_OBJECTS := $(call objects,$(call unit,$(TOOL_FOLDERS)))
UNIT_FOLDERS += $(TOOL_FOLDERS)
PRODUCTS += $(TOOL)

BIN_TO_LIB = $(call relative,$(bindir),$(libdir))
LIBDIR_FLAG = -DOFISHIM_BIN_TO_LIB='"$(BIN_TO_LIB)"'
tidy/src/tool/%: TIDY_FLAGS += $(LIBDIR_FLAG)
$(TOOL_OBJECTS): $(CONFIGURED)/config.mk
$(TOOL_OBJECTS): private EXTRA_FLAGS += $(TOOL_CFLAGS) $(LIBDIR_FLAG)
$(TOOL_OBJECTS): private OPTIMIZE := -Og

# The second path is for a libdir other than PREFIX/lib.
$(TOOL): private EXTRA_LIBS += $(TOOL_LIBS) -ldl $(CXX_RUNTIME_FLAGS) $(if $(filter-out ../lib,$(BIN_TO_LIB)),\
    -Xlinker -rpath='$$ORIGIN/$(BIN_TO_LIB)')
$(TOOL): $(TOOL_OBJECTS) $(PRELOAD_REASONING) $(LIB_SHARED) $(CONFIGURED)/config.mk
	$(link_program)

# $(call doctor_rules,MPI,MODULE): how `mpirun ofishim doctor` reaches that MPI.
define doctor_rules
PRODUCTS += $2
$2: private EXTRA_LIBS += $$(MPI_LIBS_$1)
$2: $(call mpi_objects,$1,src/tool/doctor/mpi_calls.c) ; $$(call link_shared)
endef
$(foreach mpi,$(MPIS),$(eval $(call doctor_rules,$(mpi),$(BUILD)/lib/ofishim/$(mpi)/doctor.so)))
endif
