# The ways to the shim that need no change of source: the drop-in libfabric.so.1, and the archives.
fabric_objects = $(call objects,$(addprefix src/dropin/libfabric/,absent.c $1))

# It takes the shim from the archive, so that a program that only wants libfabric loads nothing else
# of ours.
FABRIC_DROP_IN := $(BUILD)/lib/ofishim/libfabric/libfabric.so.1
$(FABRIC_DROP_IN): private EXTRA_LIBS += -ldl
$(FABRIC_DROP_IN): $(call fabric_objects,exports.cpp real.cpp) $(LIB_ARCHIVE) \
                   src/dropin/libfabric/libfabric.map
	$(call link_shared)
$(basename $(FABRIC_DROP_IN)): $(FABRIC_DROP_IN) ; $(symlink)

FABRIC_ARCHIVE := $(BUILD)/lib/libofishim-fabric.a
FABRIC_STATIC_ARCHIVE := $(BUILD)/lib/libofishim-fabric-static.a
$(FABRIC_ARCHIVE): $(call fabric_objects,archive.c archive_dynamic.c) ; $(archive)
$(FABRIC_STATIC_ARCHIVE): $(call fabric_objects,archive.c archive_static.c) ; $(archive)
# libofishim-static.a calls the wrappers too, and is searched after their archive: hence the -u.
FABRIC_WRAP := -Wl,--wrap=fi_getinfo,--wrap=fi_fabric,-u,__wrap_fi_getinfo

FABRIC_HEADER := $(BUILD)/lib/ofishim/libfabric/include/rdma/fabric.h
$(FABRIC_HEADER): src/dropin/libfabric/include/rdma/fabric.h ; $(copy)

PRODUCTS += $(FABRIC_DROP_IN) $(basename $(FABRIC_DROP_IN)) $(FABRIC_ARCHIVE) \
            $(FABRIC_STATIC_ARCHIVE) $(FABRIC_HEADER)
