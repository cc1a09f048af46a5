# The tests and examples that are found by their names.
.PHONY: examples

# $(call programs,SOURCES): where each is built.
programs = $(addprefix $(BUILD)/,$(basename $1))
# $(call program_rules,SOURCES,PREREQUISITES): each source becomes a program of its own.
program_rules = $(foreach source,$1,\
    $(eval $(call programs,$(source)): $(call objects,$(source)) $2 ; $$(link_program)))

UNIT_SOURCES := $(sort $(wildcard test/unit/*/*_test.cpp))
API_SOURCES := $(sort $(wildcard test/api/*_test.c test/api/*_test.cpp))
SUPPORT_OBJECTS := $(call objects,$(sort $(wildcard test/support/*.c)))
SUPPORT := $(BUILD)/test/libsupport.a
UNIT_TESTS := $(call programs,$(UNIT_SOURCES))
API_TESTS := $(call programs,$(API_SOURCES))

$(call program_rules,$(UNIT_SOURCES),$(LIB_ARCHIVE))
# An archive, so that a test links only the support that it uses.
$(SUPPORT): $(SUPPORT_OBJECTS) ; $(archive)
# This one replaces operator new, of which the shared library has its own.
ALLOCATION_TEST := test/api/allocation_test.cpp
$(call program_rules,$(ALLOCATION_TEST),$(SUPPORT) $(LIB_ARCHIVE))
$(call program_rules,$(filter-out $(ALLOCATION_TEST),$(API_SOURCES)),$(SUPPORT) $(LIB_SHARED))
$(BUILD)/obj/test/%.o: private EXTRA_FLAGS += $(CMOCKA_CFLAGS)
$(UNIT_TESTS) $(API_TESTS): private EXTRA_LIBS += $(CMOCKA_LIBS) -ldl

# Examples that include an MPI or Global Arrays header have rules beside the drop-ins.
EXAMPLE_SOURCES := $(sort $(shell grep -L -E 'include.*[<"/](mpi|ga|armci)\.h' \
    $(wildcard examples/*.c examples/*.cpp) /dev/null | grep ^examples))
EXAMPLES := $(call programs,$(EXAMPLE_SOURCES))
$(call program_rules,$(EXAMPLE_SOURCES),$(LIB_SHARED))
examples: $(EXAMPLES)
TEST_NEEDS += $(EXAMPLES)
