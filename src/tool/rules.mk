ifeq ($(WITH_TOOL),yes)
TOOL := $(BUILD)/bin/ofishim
TOOL_OBJECTS := $(call objects,$(sort $(wildcard src/tool/*.cpp)))
PRODUCTS += $(TOOL)

$(TOOL_OBJECTS): private EXTRA_FLAGS += $(TOOL_CFLAGS)
$(TOOL_OBJECTS): private OPTIMIZE := -Og

# The second path is for a libdir other than PREFIX/lib.
$(TOOL): private EXTRA_LIBS += $(TOOL_LIBS) -ldl $(if $(filter-out ../lib,$(BIN_TO_LIB)),\
    -Xlinker -rpath='$$ORIGIN/$(BIN_TO_LIB)')
$(TOOL): BIN_TO_LIB = $(call relative,$(bindir),$(libdir))
$(TOOL): $(TOOL_OBJECTS) $(LIB_SHARED) $(CONFIGURED)/config.mk
	$(link_program)
endif
