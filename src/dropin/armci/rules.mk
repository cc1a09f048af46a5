# The Global Arrays drop-ins. For each MPI, core/ is compiled once and face/ once for each ABI.
ARMCI := src/dropin/armci
UNIT_FOLDERS += $(ARMCI)/core $(ARMCI)/face
ARMCI_CORE := $(call unit,$(ARMCI)/core)
ARMCI_SWAP := $(call objects,$(ARMCI)/swap/original.cpp src/preload/comex_runtime.c src/preload/elf_image.c)
ARMCI_ABIS := comex armci-mpi
ARMCI_SONAME_comex := libarmci.so.0
ARMCI_SONAME_armci-mpi := libarmci.so.1

# $(call armci_includes,ABI), $(call armci_prefix,MPI,ABI) and $(call armci_objects,MPI,ABI,SOURCES)
armci_includes = -I$(ARMCI)/include -I$(ARMCI)/$1/include
armci_prefix = $(BUILD)/lib/ofishim/$1/$2
armci_objects = $(call mpi_objects,$1/$2,$3)

# The loader takes $ORIGIN from the name that it opened, so a library is also given libofishim as a
# neighbour wherever a symbolic link leads to it.
ARMCI_RPATH := -Wl,-rpath,'$$ORIGIN:$$ORIGIN/../..'

# $(call armci_link,LINK,TARGET)
define armci_link
PRODUCTS += $1
$1: $2 ; $$(symlink)

endef

# $(call armci_header,PREFIX,HEADER)
define armci_header
PRODUCTS += $1/include/$(notdir $2)
$1/include/$(notdir $2): $2 ; $$(copy)

endef

# $(call armci_rules,MPI,ABI,PREFIX,SHARED LIBRARY)
define armci_rules
$(call object_rules,$(BUILD)/obj/$1/$2,$$(MPI_CFLAGS_$1) $(call armci_includes,$2))
PRODUCTS += $4 $3/lib/libofishim-armci.a $3/lib/libarmci.a $(dir $4)takeover-$2.so
$4 $3/lib/libofishim-armci.a $(dir $4)takeover-$2.so: \
    $(call mpi_objects,$1,$(ARMCI_CORE) $(ARMCI)/state.cpp) \
    $(call armci_objects,$1,$2,$(call unit,$(ARMCI)/face) $(sort $(wildcard $(ARMCI)/$2/*.cpp)))
$4: private EXTRA_LIBS += $$(ARMCI_RPATH) $$(MPI_LIBS_$1) -ldl
$4: $(ARMCI_SWAP) $(LIB_SHARED) $(ARMCI)/libarmci.map ; $$(call link_shared)
$3/lib/libofishim-armci.a: $(call objects,$(ARMCI)/relink/original.cpp) ; $$(archive)

# What a takeover loads. It names no MPI library, and so fits each one of a family. Its calls to
# itself stay inside it, although the process has other functions of those names.
$(dir $4)takeover-$2.so: private EXTRA_LIBS += $$(ARMCI_RPATH) -ldl -Wl,-z,undefs,-Bsymbolic-functions
$(dir $4)takeover-$2.so: $(call armci_objects,$1,$2,$(ARMCI)/takeover/services.cpp) $(LIB_SHARED) \
    $(ARMCI)/takeover/takeover.map ; $$(call link_shared)

# Rewritten whenever an archive changes, so that what depends on it is linked again.
$3/lib/libarmci.a: $(ARMCI)/libarmci.a.in $3/lib/libofishim-armci.a $3/lib/libofishim.a
	$$(call say,GEN)
	$$(Q)sed 's|@CXX_RUNTIME@|$(CXX_RUNTIME)|' $$< >$$@

$(call armci_link,$3/lib/libofishim.a,$(LIB_ARCHIVE))
$(call armci_link,$3/lib/$(SONAME),$(BUILD)/lib/$(SONAME))
$(call armci_link,$3/lib/$(notdir $4),$4)
$(call armci_link,$3/lib/libarmci.so,$3/lib/$(notdir $4))
$(foreach header,$(wildcard $(ARMCI)/include/*.h $(ARMCI)/$2/include/*.h),\
    $(call armci_header,$3,$(header)))

# Whoever asks for one way to link also gets the headers and what that way needs.
$3/lib/libarmci.a: | $3/include/armci.h
$3/lib/libarmci.so: | $3/lib/$(SONAME) $3/include/armci.h
$3/include/armci.h: | $3/include/armci_abi.h $3/include/message.h
endef

# $(call comex_rules,MPI,PREFIX,FOLDER): libcomex.so.0 takes its state from libarmci.so.0.
define comex_rules
PRODUCTS += $3/libcomex.so.0
$3/libcomex.so.0: private EXTRA_LIBS += $3/libarmci.so.0 $$(ARMCI_RPATH) $$(MPI_LIBS_$1) -ldl
$3/libcomex.so.0: $(call mpi_objects,$1,$(ARMCI_CORE)) \
    $(call armci_objects,$1,comex,$(sort $(wildcard $(ARMCI)/comex/comex_*.cpp))) \
    $(ARMCI_SWAP) $3/libarmci.so.0 $(LIB_SHARED) $(ARMCI)/libarmci.map ; $$(call link_shared)
$(call armci_link,$2/lib/libcomex.so.0,$3/libcomex.so.0)
$(call armci_link,$2/lib/libcomex.so,$2/lib/libcomex.so.0)
$(call armci_link,$2/lib/libcomex.a,$2/lib/libarmci.a)
endef

$(foreach mpi,$(MPIS),\
    $(foreach abi,$(ARMCI_ABIS),$(eval $(call armci_rules,$(mpi),$(abi),$(call \
        armci_prefix,$(mpi),$(abi)),$(BUILD)/lib/ofishim/$(mpi)/$(ARMCI_SONAME_$(abi)))))\
    $(eval $(call comex_rules,$(mpi),$(call armci_prefix,$(mpi),comex),$(BUILD)/lib/ofishim/$(mpi))))

tidy/$(ARMCI)/face/% tidy/$(ARMCI)/comex/% tidy/$(ARMCI)/takeover/%: \
    TIDY_FLAGS += $(call armci_includes,comex)
tidy/$(ARMCI)/armci-mpi/%: TIDY_FLAGS += $(call armci_includes,armci-mpi)
