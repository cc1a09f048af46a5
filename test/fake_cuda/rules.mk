# The strict fake CUDA driver. Tests load $TEST_CUDA_DRIVER, which is it unless make is told otherwise.
FAKE_CUDA := $(BUILD)/test/fake_cuda/libcuda.so.1
CUDA_DRIVER = $(abspath $(FAKE_CUDA))

FAKE_CUDA_OBJECT := $(call objects,$(call unit,test/fake_cuda))
UNIT_FOLDERS += test/fake_cuda
# The kernel reads the same bytes as words of several sizes.
$(FAKE_CUDA_OBJECT): private EXTRA_FLAGS += -fno-strict-aliasing
$(FAKE_CUDA): $(FAKE_CUDA_OBJECT) ; $(call link_shared)

$(API_TESTS): | $(FAKE_CUDA)
TEST_NEEDS += $(FAKE_CUDA)
TEST_ENV += TEST_CUDA_DRIVER='$(CUDA_DRIVER)'

FAKE_CUDA_TEST := $(BUILD)/test/fake_cuda/strictness_test
$(FAKE_CUDA_TEST): private EXTRA_LIBS += $(FAKE_CUDA) $(BUILD)/test/fake/libfabric.so.1 \
    -Wl,-rpath,'$$ORIGIN:$$ORIGIN/../fake' $(CMOCKA_LIBS) -ldl
$(FAKE_CUDA_TEST): $(call objects,test/fake_cuda/strictness_test.c test/fake/rig.c test/support/gpu.c) \
                   $(FAKE_CUDA) $(BUILD)/test/fake/libfabric.so.1
	$(link_program)
TEST_PROGRAMS += $(FAKE_CUDA_TEST)
