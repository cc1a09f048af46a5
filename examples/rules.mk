# The examples that need an MPI, and `make demo`.
.PHONY: demo

# $(call plain_runtime,MPI,NAME,OUR LIBRARY,FURTHER LIBRARIES)
define plain_runtime
$(BUILD)/examples/$1/$2: private EXTRA_LIBS += $4 $$(MPI_LIBS_$1)
$(BUILD)/examples/$1/$2: $(call mpi_objects,$1,examples/plain_runtime.c) $3 ; $$(link_program)
TEST_NEEDS += $(BUILD)/examples/$1/$2
examples: $(BUILD)/examples/$1/$2
endef
$(foreach mpi,$(MPIS),$(eval $(call plain_runtime,$(mpi),plain_runtime,$(LIB_SHARED)))\
    $(eval $(call plain_runtime,$(mpi),plain_runtime-static,$(LIB_STATIC),$(FABRIC_LIBS) -ldl)))

# The Global Arrays job, for each MPI that has the distribution's Global Arrays.
ga_archive = $(filter /%,$(shell $(CC) -print-file-name=libga-$1.a))
GA_MPIS := $(foreach mpi,$(MPIS),$(if $(call ga_archive,$(mpi)),$(mpi)))
TEST_ENV += TEST_GA_MPIS='$(strip $(GA_MPIS))'

# $(call ga_job,MPI,NAME,OUR ARMCI,FURTHER FLAGS). That Global Arrays has ARMCI-MPI's ABI, and its
# archive is not position-independent.
define ga_job
$(BUILD)/examples/$1/$2: private EXTRA_LIBS += -no-pie $4 -lscalapack-$1 -llapack -lblas \
    -l:libgfortran.so.5 -lm $$(MPI_LIBS_$1)
$(BUILD)/examples/$1/$2: $(call mpi_objects,$1,examples/ga_tasks.c) $(call ga_archive,$1) $3
	$$(link_program)
endef

# $(call ga_jobs,MPI,FOLDER OF OUR ARMCI)
define ga_jobs
$(call ga_job,$1,ga_tasks,$2/libarmci.so,-Xlinker -rpath='$$$$ORIGIN/../../lib/ofishim/$1')
$(call ga_job,$1,ga_tasks-static,$2/libarmci.a,)
$(call ga_job,$1,ga_tasks-armci-mpi,,-larmci-$1)
TEST_NEEDS += $(addprefix $(BUILD)/examples/$1/,ga_tasks ga_tasks-static ga_tasks-armci-mpi)
examples: $(BUILD)/examples/$1/ga_tasks
endef
$(foreach mpi,$(GA_MPIS),$(eval $(call ga_jobs,$(mpi),$(BUILD)/lib/ofishim/$(mpi)/armci-mpi/lib)))

DEMO_MPI := $(or $(filter openmpi,$(GA_MPIS)),$(strip $(GA_MPIS)))
ifeq ($(DEMO_MPI),)
demo:
	$(error The demo needs an MPI and its Global Arrays, which ./bootstrap demo installs)
else
demo: $(addprefix $(BUILD)/examples/$(DEMO_MPI)/,ga_tasks ga_tasks-armci-mpi) \
      | $(BUILD)/examples/$(DEMO_MPI)/plain_runtime
	$(Q)examples/demo '$(MPIEXEC_$(DEMO_MPI))' $^
endif
