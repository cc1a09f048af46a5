# libofishim: shared, archived, and archived in static link mode.
LAYERS := base kernels device ofi negotiation shim progress transport memory rma tagged \
          channel collective runtime api
UNIT_FOLDERS += $(LAYERS:%=src/%)
# The loader's files differ between the two link modes, and so are compiled one by one.
LIBRARY_SOURCES := $(call unit,$(LAYERS:%=src/%)) $(sort $(wildcard src/loader/*.cpp))
DYNAMIC_OBJECTS := $(call objects,$(filter-out src/loader/static%,$(LIBRARY_SOURCES)))
STATIC_OBJECTS := $(call objects,$(filter-out src/loader/dynamic%,$(LIBRARY_SOURCES)))

# What a C or Fortran program adds after our archives.
CXX_RUNTIME := -lstdc++ -lm -lpthread
SONAME := libofishim.so.1
LIB_SHARED := $(BUILD)/lib/libofishim.so
LIB_ARCHIVE := $(BUILD)/lib/libofishim.a
LIB_STATIC := $(BUILD)/lib/libofishim-static.a
PRODUCTS += $(LIB_SHARED).$(VERSION) $(BUILD)/lib/$(SONAME) $(LIB_SHARED) $(LIB_ARCHIVE) $(LIB_STATIC)

# The ABI guard reads the public types from these.
$(BUILD)/obj/src/api/%.o: private DEBUG := -g

$(LIB_SHARED).$(VERSION): private EXTRA_LIBS := -ldl
$(LIB_SHARED).$(VERSION): $(DYNAMIC_OBJECTS) src/api/libofishim.map
	$(call link_shared,$(SONAME))

$(BUILD)/lib/$(SONAME): $(LIB_SHARED).$(VERSION)
	$(symlink)

$(LIB_SHARED): $(BUILD)/lib/$(SONAME)
	$(symlink)

$(LIB_ARCHIVE): $(DYNAMIC_OBJECTS)
	$(archive)

$(LIB_STATIC): $(STATIC_OBJECTS)
	$(archive)
