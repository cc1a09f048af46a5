# The drop-in libfabric.so.1. It takes the loader and the ranking from the archive, so that a program
# that only wants libfabric loads nothing else of ours.
FABRIC_DROP_IN := $(BUILD)/lib/ofishim/libfabric/libfabric.so.1

$(FABRIC_DROP_IN): private EXTRA_LIBS += -ldl
$(FABRIC_DROP_IN): $(call objects,$(sort $(wildcard src/dropin/libfabric/*.cpp))) $(LIB_ARCHIVE) \
                   src/dropin/libfabric/libfabric.map
	$(call link_shared)
$(basename $(FABRIC_DROP_IN)): $(FABRIC_DROP_IN) ; $(symlink)

PRODUCTS += $(FABRIC_DROP_IN) $(basename $(FABRIC_DROP_IN))
