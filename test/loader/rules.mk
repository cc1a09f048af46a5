# The loader's tests, and what they and test/shell/libfabric-drop-in.t load.
LOADER_BUILD := $(BUILD)/test/loader

# $(call stub_rules,FOLDER,FLAGS): a build of the stub as FOLDER/libfabric.so.1.
define stub_rules
$(call object_rules,$(BUILD)/obj/$1,$2)
$(LOADER_BUILD)/$1/libfabric.so.1: $(BUILD)/obj/$1/test/loader/stub.c.o ; $$(call link_shared)
$(LOADER_BUILD)/loader_test: | $(LOADER_BUILD)/$1/libfabric.so.1
TEST_NEEDS += $(LOADER_BUILD)/$1/libfabric.so.1
endef
$(eval $(call stub_rules,stub,))
$(eval $(call stub_rules,partial,-DSTUB_LACKS_FABRIC))
$(eval $(call stub_rules,needy,-DSTUB_NEEDS_DEPENDENCY))
$(LOADER_BUILD)/needy/libfabric.so.1: $(LOADER_BUILD)/libdependency.so
$(LOADER_BUILD)/libdependency.so: $(call objects,test/loader/dependency.c) ; $(call link_shared)

# Like the programs and plug-ins that the drop-in serves, these are linked to the real libfabric.
FABRIC_USERS := $(LOADER_BUILD)/client $(LOADER_BUILD)/libsample-fi.so
$(FABRIC_USERS): private EXTRA_LIBS += $(FABRIC_LIBS) -ldl
$(call program_rules,test/loader/client.c,)
$(LOADER_BUILD)/libsample-fi.so: $(call objects,test/loader/plugin.c) ; $(call link_shared)
TEST_NEEDS += $(FABRIC_USERS) $(FABRIC_DROP_IN)

$(call program_rules,test/loader/loader_test.c,$(call objects,test/loader/plain.c) $(LIB_SHARED))
$(LOADER_BUILD)/loader_test: private EXTRA_LIBS += $(CMOCKA_LIBS) -ldl
$(LOADER_BUILD)/loader_test: | $(FABRIC_USERS) $(FABRIC_DROP_IN)
TEST_PROGRAMS += $(LOADER_BUILD)/loader_test
TEST_ENV += TEST_OWN_CXX_RUNTIME='$(OWN_CXX_RUNTIME)'
TEST_ENV += TEST_FABRIC_STATIC_LIBS='$(patsubst -lfabric,-l:libfabric.a,$(FABRIC_STATIC_LIBS))'
