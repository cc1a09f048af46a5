ifeq ($(WITH_TOOL),yes)
TOOL := $(BUILD)/bin/ofishim
TOOL_OBJECTS := $(call objects,$(sort $(wildcard src/tool/*.cpp)))
PRODUCTS += $(TOOL)

BIN_TO_LIB = $(call relative,$(bindir),$(libdir))
LIBDIR_FLAG = -DOFISHIM_BIN_TO_LIB='"$(BIN_TO_LIB)"'
$(call objects,src/tool/installation.cpp): $(CONFIGURED)/config.mk
$(call objects,src/tool/installation.cpp): private EXTRA_FLAGS += $(LIBDIR_FLAG)
tidy/src/tool/installation.cpp: TIDY_FLAGS += $(LIBDIR_FLAG)
$(TOOL_OBJECTS): private EXTRA_FLAGS += $(TOOL_CFLAGS)
$(TOOL_OBJECTS): private OPTIMIZE := -Og

# The second path is for a libdir other than PREFIX/lib.
$(TOOL): private EXTRA_LIBS += $(TOOL_LIBS) -ldl $(if $(filter-out ../lib,$(BIN_TO_LIB)),\
    -Xlinker -rpath='$$ORIGIN/$(BIN_TO_LIB)')
$(TOOL): $(TOOL_OBJECTS) $(PRELOAD_REASONING) $(LIB_SHARED) $(CONFIGURED)/config.mk
	$(link_program)
endif
