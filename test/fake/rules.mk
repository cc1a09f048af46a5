# The strict fake libfabric, which tests find as $TEST_FAKE_LIBRARY, and its own test.
FAKE_LIBRARY := $(BUILD)/test/fake/libfabric.so.1

FAKE_UNIT := $(call unit,test/fake)
UNIT_FOLDERS += test/fake

# Its calls to its own exports must not reach a real libfabric in the same process.
$(FAKE_LIBRARY): private EXTRA_LIBS += -Wl,-Bsymbolic
$(FAKE_LIBRARY): $(call objects,$(FAKE_UNIT) src/base/error.cpp) \
                 test/fake/libfabric.map
	$(call link_shared)

FAKE_TEST := $(BUILD)/test/fake/strictness_test
$(FAKE_TEST): private EXTRA_LIBS += $(FAKE_LIBRARY) -Wl,-rpath,'$$ORIGIN' $(CMOCKA_LIBS)
$(FAKE_TEST): $(call objects,test/fake/strictness_test.c test/fake/rig.c) $(FAKE_LIBRARY)
	$(link_program)

$(API_TESTS) $(UNIT_TESTS): | $(FAKE_LIBRARY)
TEST_NEEDS += $(FAKE_LIBRARY)
TEST_PROGRAMS += $(FAKE_TEST)
TEST_ENV += TEST_FAKE_LIBRARY='$(abspath $(FAKE_LIBRARY))'
