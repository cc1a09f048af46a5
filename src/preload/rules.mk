# The library that `ofishim run` preloads. bin/ofishim shares its reasoning, for `ofishim doctor`.
PRELOAD := $(BUILD)/lib/ofishim/libofishim-preload.so
PRELOAD_SOURCES := $(sort $(wildcard src/preload/*.c))
PRELOAD_REASONING := $(call objects,$(filter-out $(patsubst %,src/preload/%.c,\
    drop_in exec loaded_file mpi_binding mpi_chain mpi_lookup mpi_stubs original self takeover watch),$(PRELOAD_SOURCES)))

ifeq ($(WITH_TOOL),yes)
PRODUCTS += $(PRELOAD)
endif

# It is loaded into shells and interpreters, so it needs only libc, even in a sanitized build.
$(eval $(call object_rules,$(BUILD)/obj/preloaded,-fno-sanitize=all))
$(PRELOAD): $(call mpi_objects,preloaded,$(PRELOAD_SOURCES))
	$(call say,LINK)
	$(Q)$(CC) -shared -Wl,--as-needed,-z,defs,-z,now,-z,relro $(LDFLAGS) -o $@ $^ -ldl
