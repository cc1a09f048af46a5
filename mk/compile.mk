# How anything is compiled and linked. CFLAGS and their kin stay the user's: a target that needs more
# sets `private EXTRA_FLAGS` (objects) or `private EXTRA_LIBS` (programs and shared libraries).

ifeq ($(V),1)
say = @mkdir -p $(@D)
else
say = @printf '  %-5s %s\n' $1 $(patsubst $(BUILD)/%,%,$@); mkdir -p $(@D)
Q := @
endif

SANITIZE_FLAGS := $(if $(SANITIZE),\
    -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
WARNINGS := -Wall -Wextra -Wconversion $(WERROR)
WARNINGS += $(if $(findstring clang,$(CXX)),-Wthread-safety)
# GCC warns that ThreadSanitizer ignores fences; ours only order memory between processes.
WARNINGS += $(if $(filter thread,$(SANITIZE)),$(if $(findstring clang,$(CXX)),,-Wno-tsan))
INCLUDES := -iquote . -Iinclude -Isrc -Itest -D_GNU_SOURCE $(FABRIC_CFLAGS) $(XXHASH_CFLAGS)
# Without contraction an accumulate rounds alike on every route and processor.
CODE_FLAGS := -pthread -fPIC -fno-plt -fvisibility=hidden -ffp-contract=off $(SANITIZE_FLAGS)
# What need not be fast is built quickly. The user's flags come later, and win.
OPTIMIZE := $(if $(SANITIZE),-Og,-O2)
DEBUG := -g1
$(BUILD)/obj/test/%.o: private OPTIMIZE := -Og
COMMON_FLAGS = $(INCLUDES) $(CPPFLAGS) $(WARNINGS) $(CODE_FLAGS) $(OPTIMIZE) $(DEBUG)

COMPILE_C = $(CC) -std=c11 $(COMMON_FLAGS) $(CFLAGS) $(EXTRA_FLAGS)
COMPILE_CXX = $(CXX) -std=c++20 $(COMMON_FLAGS) -fvisibility-inlines-hidden $(CXXFLAGS) $(EXTRA_FLAGS)
LINK = $(CXX) -pthread $(SANITIZE_FLAGS) $(CXXFLAGS) -Wl,--as-needed,--enable-new-dtags $(LDFLAGS)
# Threads and exit handlers outlive dlclose, hence nodelete. Clang leaves a sanitizer's symbols to
# the program, so they cannot be required here.
SHARED_FLAGS := -shared -Wl,-z,nodelete -Wl,-z,relro $(if $(SANITIZE),,-z defs)

# What is loaded into other people's processes must not depend on their libstdc++, which may be older.
# A sanitizer intercepts the shared one.
CXX_RUNTIME_FLAGS := $(if $(SANITIZE),,$(OWN_CXX_RUNTIME) -Wl,--gc-sections,--exclude-libs=libstdc++.a)

# $(call objects,SOURCES) and $(call mpi_objects,MPI,SOURCES)
objects = $(patsubst %,$(BUILD)/obj/%.o,$(1:$(BUILD)/%=%))
mpi_objects = $(patsubst %,$(BUILD)/obj/$1/%.o,$(2:$(BUILD)/%=%))

# $(call unit,FOLDER...): for each, a source that includes all of the folder's C++ sources. That
# builds and lints in a third of the time. Clang's analyzer knows such a file by this name.
unit = $(patsubst %,$(BUILD)/%/UnifiedSource.cpp,$1)
$(call unit,%): always
	@mkdir -p $(@D) && printf '#include "%s" // NOLINT\n' $(sort $(wildcard $*/*.cpp)) >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@
.PHONY: always

# $(call relative,FROM,TO)
relative = $(shell realpath -m -s --relative-to='$1' '$2')
# Lets $@ find $(BUILD)/lib relative to itself, in the build folder and after installation.
RPATH = -Wl,-rpath,'$$ORIGIN/$(call relative,$(@D),$(BUILD)/lib)'

# Recipes. They use the objects, libraries and version script among the prerequisites.
linked = $(filter %.o,$^) $(filter %.a %.so,$^) $(EXTRA_LIBS) $(LIBS)
define link_program
$(call say,LINK)
$(Q)$(LINK) -o $@ $(linked) $(RPATH)
endef
define link_shared
$(call say,LINK)
$(Q)$(LINK) $(SHARED_FLAGS) -Wl,-soname,$(or $1,$(@F)) \
    $(if $(filter $(BUILD)/lib/%,$@),$(CXX_RUNTIME_FLAGS)) \
    $(patsubst %,-Xlinker --version-script=%,$(filter %.map,$^)) -o $@ $(linked)
endef
define archive
$(call say,AR)
$(Q)rm -f $@ && $(AR) qcsD $@ $(filter %.o,$^)
endef
define symlink
$(call say,LN)
$(Q)ln -sfn "$$(realpath -s --relative-to=$(@D) $<)" $@
endef
define copy
$(call say,CP)
$(Q)cp $< $@
endef

# Objects are rebuilt when the compilers or their flags change.
FLAGS_RECORD := $(BUILD)/obj/flags
flags := $(strip $(COMPILE_C) $(COMPILE_CXX) $(LINK) \
    $(foreach mpi,$(MPIS),$(MPI_CFLAGS_$(mpi)) $(MPI_LIBS_$(mpi))))
ifneq ($(flags),$(strip $(file <$(FLAGS_RECORD))))
.PHONY: $(FLAGS_RECORD)
endif
$(FLAGS_RECORD):
	@mkdir -p $(@D) && printf '%s\n' '$(subst ','\'',$(flags))' >$@

PRECOMPILED := $(BUILD)/obj/precompiled.hpp
$(PRECOMPILED).gch: mk/precompiled.hpp $(FLAGS_RECORD)
	$(call say,CXX)
	$(Q)cp $< $(PRECOMPILED) && $(COMPILE_CXX) -x c++-header -c -o $@ $(PRECOMPILED)

# $(call object_rules,FOLDER,FLAGS)
define object_rules
$1/%.c.o: %.c $$(FLAGS_RECORD)
	$$(call say,CC)
	$$(Q)$$(COMPILE_C) $2 -MMD -MP -c -o $$@ $$<
$1/%.cpp.o: %.cpp $$(PRECOMPILED).gch
	$$(call say,CXX)
	$$(Q)$$(COMPILE_CXX) $2 -include $$(PRECOMPILED) -MMD -MP -c -o $$@ $$<
$1/%.cpp.o: $$(BUILD)/%.cpp $$(PRECOMPILED).gch
	$$(call say,CXX)
	$$(Q)$$(COMPILE_CXX) $2 -include $$(PRECOMPILED) -MMD -MP -c -o $$@ $$<
endef
$(eval $(call object_rules,$(BUILD)/obj))
$(foreach mpi,$(MPIS),$(eval $(call object_rules,$(BUILD)/obj/$(mpi),$$(MPI_CFLAGS_$(mpi)))))

include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
