# The cases in a folder are one program, so that they share a job.
$(BUILD)/test/api/rma_test: $(call objects,$(sort $(wildcard test/api/rma/*.c)))
$(BUILD)/test/api/rdma_test: $(call objects,$(sort $(wildcard test/api/rdma/*.c)))
$(BUILD)/test/api/device_test: $(call objects,$(sort $(wildcard test/api/device/*.c)) \
    test/api/channel/ends.c)
$(BUILD)/test/api/channel_test: $(call objects,$(sort $(wildcard test/api/channel/*.c)))

# The model and the patterns touch every byte.
$(call objects,test/support/data.c $(wildcard test/support/model*.c)): private EXTRA_FLAGS += -O2

# Sizes past 32 bits, then ten million random operations, then 100,000 clients of one listener.
# TEST_SEED chooses other operations.
$(call program_rules,test/api/huge_sizes.c,$(SUPPORT) $(LIB_SHARED))
$(BUILD)/test/api/huge_sizes: private EXTRA_LIBS += $(CMOCKA_LIBS) -ldl
.PHONY: soak
soak: $(BUILD)/test/api/huge_sizes $(BUILD)/test/api/model_test $(BUILD)/test/api/channel_test
	$(Q)TEST_OPERATIONS=10000000 TEST_CLIENTS=100000 TEST_TIMEOUT=0 test/harness/run-tests --verbose $^

# These need both the library's internals and several ranks.
$(addprefix $(BUILD)/test/unit/,rma/bad_requests_test tagged/bad_messages_test \
    transport/departed_peers_test ofi/strangers_test): $(SUPPORT_OBJECTS)
