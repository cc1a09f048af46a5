# The library that `ofishim run` preloads. bin/ofishim shares its reasoning, for `ofishim doctor`.
PRELOAD := $(BUILD)/lib/ofishim/libofishim-preload.so
PRELOAD_SOURCES := $(sort $(wildcard src/preload/*.c))
PRELOAD_REASONING := $(call objects,$(filter-out $(patsubst %,src/preload/%.c,\
    drop_in exec loaded_file mpi_binding mpi_chain mpi_lookup mpi_stubs original self takeover watch),$(PRELOAD_SOURCES)))

# Open MPI's ranks and spawned workers are started through the tool.
EXECUTABLE := $(call objects,src/preload/executable.c) $(call mpi_objects,preloaded,src/preload/executable.c)
$(EXECUTABLE): $(CONFIGURED)/config.mk
$(EXECUTABLE): private EXTRA_FLAGS += -DOFISHIM_LIB_TO_BIN='"$(call relative,$(libdir),$(bindir))"'

ifeq ($(WITH_TOOL),yes)
PRODUCTS += $(PRELOAD)
endif

# It is loaded into shells and interpreters, so it needs only libc. In a sanitized build it brings
# GCC's sanitizers with it; Clang leaves those to the program, and ThreadSanitizer must be there first.
PRELOAD_SANITIZE := $(if $(findstring thread,$(SANITIZE))$(findstring clang,$(CC)),,$(SANITIZE_FLAGS))
$(eval $(call object_rules,$(BUILD)/obj/preloaded,$(if $(PRELOAD_SANITIZE),,-fno-sanitize=all)))
# These run before AddressSanitizer has started, or on the stack that vfork lends. It checks the ELF
# reader in the tool and the fuzzer.
$(call mpi_objects,preloaded,$(wildcard $(patsubst %,src/preload/%.c,\
    elf_image exec loaded_file mpi_* original switches watch))): private EXTRA_FLAGS += -fno-sanitize=address
$(PRELOAD): $(call mpi_objects,preloaded,$(PRELOAD_SOURCES))
	$(call say,LINK)
	$(Q)$(CC) -shared $(PRELOAD_SANITIZE) -Wl,--as-needed,-z,defs,-z,now,-z,relro $(LDFLAGS) -o $@ $^ -ldl
