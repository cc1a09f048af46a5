# Device memory beyond the fake driver.
.PHONY: check-device check-cuda-abi

# The same tests, on the system's driver and a real GPU.
check-device: $(BUILD)/bin/ofishim
	@$< info | grep '^device 0' || { $< info | grep '^devices' >&2; exit 1; }
	+$(MAKE) check TESTS='api/device_test shell/device.t' CUDA_DRIVER=libcuda.so.1

# A prefix with NVIDIA's cuda.h and ptxas. One under $(BUILD) is installed when it is first needed.
CUDA_TOOLKIT := $(BUILD)/conda-cuda
$(BUILD)/conda-cuda:
	@command -v micromamba >/dev/null || \
	    { echo 'Install micromamba, or set CUDA_TOOLKIT to the prefix of one.' >&2; exit 1; }
	micromamba create --yes --quiet -p '$(abspath $@)' -c conda-forge cuda-nvcc-tools=12.9 \
	    cuda-cudart-dev=12.9

check-cuda-abi: | $(CUDA_TOOLKIT)
	$(Q)$(COMPILE_CXX) -fsyntax-only -isystem $|/include $(patsubst %,-isystem %,$(wildcard $|/targets/*/include)) \
	    -x c++ test/device/table_check.hpp
	$(Q)sed '1,2d; $$d' src/device/kernel_ptx.inc >$(BUILD)/embedded.ptx
	$(Q)for ptx in $(BUILD)/embedded.ptx bench/device/plain_sum.ptx; do \
	    for arch in 75 80 90 100; do $|/bin/ptxas -Werror -arch=sm_$$arch $$ptx -o /dev/null || exit; \
	    done; done
	@echo 'The table matches cuda.h, and the PTX assembles.'
