# The kernel's PTX is checked in, so that building needs no compiler for it. Its first line names the
# sources that it came from, which a test compares.
.PHONY: ptx
ptx:
	$(Q)clang++ -x cuda -std=c++20 --cuda-device-only --cuda-gpu-arch=sm_50 -nocudainc -nocudalib \
	    --cuda-path=/nonexistent -O2 -fno-unroll-loops -ffp-contract=off -fno-strict-aliasing \
	    -fno-verbose-asm -Wall -Wextra -Wconversion -Werror -Iinclude -Isrc \
	    -S -o $(BUILD)/kernel.ptx src/device/kernel.cu
	$(Q){ echo "// Made by \`make ptx\` from sources with the SHA-256 $$(cat src/device/kernel.cu \
	    src/device/kernel.hpp | sha256sum | cut -c -16)." && echo 'R"ptx(' && \
	    sed -E '/^\s*(\/\/.*)?$$/d; s/\s+/ /g; s/^ //' $(BUILD)/kernel.ptx && echo ')ptx"'; \
	    } >src/device/kernel_ptx.inc
