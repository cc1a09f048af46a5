# The strict fake libfabric, which tests find as $TEST_FAKE_LIBRARY, and its own test.
FAKE_LIBRARY := $(BUILD)/test/fake/libfabric.so.1

# Compiled as one unit, which takes a third of the time. exports.cpp must see the headers first.
FAKE_PARTS := $(sort $(wildcard test/fake/*.cpp))
FAKE_UNIT := $(BUILD)/test/fake/unit.cpp
$(FAKE_UNIT): $(FAKE_PARTS)
	$(call say,GEN)
	$(Q)printf '#include "%s"\n' test/fake/exports.cpp $(filter-out %/exports.cpp,$^) >$@
$(call objects,$(FAKE_UNIT)): private EXTRA_FLAGS += -I.
$(call objects,$(FAKE_UNIT)): private OPTIMIZE := -Og

# Its calls to its own exports must not reach a real libfabric in the same process.
$(FAKE_LIBRARY): private EXTRA_LIBS += -Wl,-Bsymbolic
$(FAKE_LIBRARY): $(call objects,$(FAKE_UNIT) src/base/error.cpp src/base/text.cpp) \
                 test/fake/libfabric.map
	$(call link_shared)

FAKE_TEST := $(BUILD)/test/fake/strictness_test
$(FAKE_TEST): private EXTRA_LIBS += $(FAKE_LIBRARY) -Wl,-rpath,'$$ORIGIN' $(CMOCKA_LIBS)
$(FAKE_TEST): $(call objects,test/fake/strictness_test.c test/fake/rig.c) $(FAKE_LIBRARY)
	$(link_program)

TEST_NEEDS += $(FAKE_LIBRARY)
TEST_PROGRAMS += $(FAKE_TEST)
TEST_ENV += TEST_FAKE_LIBRARY='$(abspath $(FAKE_LIBRARY))'
