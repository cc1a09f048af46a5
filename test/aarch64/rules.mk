# `make check-aarch64`: a cross build, whose tests run under qemu-user.
.PHONY: check-aarch64

AARCH64 := $(abspath $(BUILD))/aarch64
AARCH64_TESTS := $(addprefix $(AARCH64)/build/test/,unit/kernels/kernels_test \
    unit/transport/ring_test $(patsubst %,api/%_test,rma tagged channel collective))

$(AARCH64)/root:
	test/aarch64/unpack-packages $@ libfabric-dev libxxhash-dev libcmocka-dev

check-aarch64: $(AARCH64)/root
	cd $(AARCH64) && PKG_CONFIG_SYSROOT_DIR=$< PKG_CONFIG_LIBDIR=$</usr/lib/aarch64-linux-gnu/pkgconfig \
	    $(CURDIR)/configure --quiet --host=aarch64-linux-gnu --without-mpi --disable-tool \
	    --enable-werror CPPFLAGS='-idirafter $</usr/include'
	+$(MAKE) -C $(AARCH64) test-programs TESTS='$(AARCH64_TESTS:$(AARCH64)/build/%=%)'
	$(Q)$(TEST_ENV) TEST_EMULATOR='qemu-aarch64 -L $<' test/harness/run-tests $(AARCH64_TESTS)
	$(Q)$(TEST_ENV) test/harness/run-tests test/takeover/aarch64.t
