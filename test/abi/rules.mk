# The ABI guard: libofishim's types and functions as libabigail sees them, from GCC on x86-64, and
# each drop-in's exports. A baseline changes only when a release adds to the ABI.
.PHONY: abi-check abi-baseline

ABI_DUMP := $(BUILD)/abi/libofishim.abi
$(ABI_DUMP): $(LIB_SHARED)
	$(call say,GEN)
	$(Q)abidw --headers-dir include --drop-private-types --exported-interfaces-only --no-elf-needed \
	    --no-show-locs --no-corpus-path --no-comp-dir-path --type-id-style hash --out-file $@ $<
	@grep -q "class-decl name='ofishim_options'" $@ || { echo '$< lacks debug information.' >&2; exit 1; }

EXPORT_LISTS := $(addprefix $(BUILD)/abi/,libfabric/libfabric.so.1.exports \
    $(foreach mpi,$(MPIS),$(patsubst %,$(mpi)/%.exports,libarmci.so.0 libarmci.so.1 libcomex.so.0)))
$(BUILD)/abi/%.exports: $(BUILD)/lib/ofishim/%
	$(call say,GEN)
	$(Q)nm --dynamic --defined-only $< | awk '$$2 != "A" { print $$3 }' | LC_ALL=C sort >$@

abi-check: $(ABI_DUMP) $(EXPORT_LISTS)
	$(Q)abidiff test/abi/$(<F) $< \
	    $(foreach list,$(EXPORT_LISTS),&& diff -u test/abi/$(notdir $(list)) $(list)) || \
	    { echo 'The ABI changed. If it only grew, record it: make abi-baseline' >&2; exit 1; }
	@echo 'The ABI is as recorded.'

abi-baseline: $(ABI_DUMP) $(EXPORT_LISTS)
	$(Q)$(foreach file,$^,cp $(file) test/abi &&) true
