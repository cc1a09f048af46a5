# Headers, manual pages, and the files by which pkg-config, CMake and modules find us. They hold only
# relative paths, so that a prefix can be moved.

LIB_TO_INCLUDE = $(call relative,$(libdir),$(includedir))
SHARE_TO_LIB = $(call relative,$(datarootdir),$(libdir))
SHARE_TO_BIN = $(call relative,$(datarootdir),$(bindir))
SHARE_TO_MAN = $(call relative,$(datarootdir),$(mandir))
TEMPLATE_NAMES := VERSION CXX_RUNTIME MPIS ARMCI_ABIS LIB_TO_INCLUDE SHARE_TO_LIB SHARE_TO_BIN \
                  SHARE_TO_MAN FABRIC_WRAP

# $(call from_template,PLACE UNDER $(BUILD),TEMPLATE,FURTHER SED ARGUMENTS)
define template_rule
PRODUCTS += $(BUILD)/$1
$(BUILD)/$1: $2 $(CONFIGURED)/config.mk mk/package.mk
	$$(call say,GEN)
	$$(Q)sed $3 $$(foreach name,$$(TEMPLATE_NAMES),-e 's|@$$(name)@|$$($$(name))|g') $$< >$$@
endef
from_template = $(eval $(template_rule))

$(foreach name,ofishim.pc ofishim-static.pc ofishim-fabric.pc ofishim-fabric-static.pc,\
    $(call from_template,lib/pkgconfig/$(name),mk/templates/$(name).in))
$(foreach mpi,$(MPIS),$(foreach abi,$(ARMCI_ABIS),\
    $(call from_template,lib/pkgconfig/ofishim-$(abi)-$(mpi).pc,mk/templates/armci.pc.in,\
        -e 's|@MPI@|$(mpi)|g' -e 's|@ABI@|$(abi)|g')))
$(foreach name,ofishim-config.cmake ofishim-config-version.cmake,\
    $(call from_template,lib/cmake/ofishim/$(name),mk/templates/$(name).in))
$(call from_template,share/modulefiles/ofishim/$(VERSION),mk/templates/modulefile.in)
$(foreach page,$(notdir $(wildcard docs/man/*.[1-8])),\
    $(call from_template,share/man/man$(subst .,,$(suffix $(page)))/$(page),docs/man/$(page)))

$(call from_template,share/bash-completion/completions/ofishim,mk/templates/completion.bash)

# Laid out as in the source, so that their links hold.
GUIDES := LICENSE $(wildcard *.md docs/*.md docs/performance/* bench/README.md test/*/README.md \
                             examples/*.c examples/*.cpp examples/nwchem/*)
PRODUCTS += $(addprefix $(BUILD)/share/doc/ofishim/,$(GUIDES))
$(BUILD)/share/doc/ofishim/%: %
	$(copy)

PUBLIC_HEADERS := $(sort $(wildcard include/ofishim/*))
PRODUCTS += $(addprefix $(BUILD)/,$(PUBLIC_HEADERS))
$(BUILD)/include/%: include/%
	$(copy)

.PHONY: docs
docs:
	@mkdir -p $(BUILD)/docs
	VERSION=$(VERSION) OUTPUT=$(BUILD)/docs doxygen docs/Doxyfile
	@echo 'The API reference is $(BUILD)/docs/api/index.html'
