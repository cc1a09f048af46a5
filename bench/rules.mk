# `make bench`; bench/README.md lists its variables.
.PHONY: bench bench-programs bench-device bench-docs

BENCH := $(BUILD)/bench
# Debian's matplotlib belongs to the system's Python, which need not be first on the path.
BENCH_PYTHON ?= $(shell for python in python3 /usr/bin/python3; do \
    $$python -c 'import matplotlib' 2>/dev/null && echo $$python && exit; done; echo python3)

bench_objects = $(call mpi_objects,openmpi,$1)
BENCH_SUPPORT := $(BENCH)/libsupport.a
$(BENCH_SUPPORT): $(call bench_objects,$(wildcard bench/support/*.c))
	$(archive)
$(call bench_objects,bench/%): private EXTRA_FLAGS += -Ibench/support
$(call bench_objects,bench/support/cases.c): private EXTRA_FLAGS += -O3
tidy/bench/%: TIDY_FLAGS += -Ibench/support
# The floor is the best that this processor can do, and its loops must not turn into memcpy.
$(call bench_objects,bench/programs/plain_loops.c): private EXTRA_FLAGS += \
    -O3 -march=native -ffp-contract=fast -fno-builtin

# $(call bench_program,SOURCE,FOLDER,PREREQUISITES,LIBRARIES)
define bench_program
BENCH_PROGRAMS += $2/$(basename $(notdir $1))
$2/$(basename $(notdir $1)): private EXTRA_LIBS += $4 $$(MPI_LIBS_openmpi)
$2/$(basename $(notdir $1)): $(call bench_objects,$1) $(BENCH_SUPPORT) $3
	$$(link_program)
endef
bench_programs = $(foreach source,$(wildcard bench/programs/$1.c bench/programs/$1.cpp),\
    $(eval $(call bench_program,$(source),$2,$3,$4)))

# A program's name says what it is linked with.
$(call bench_programs,plain_*,$(BENCH))
$(call bench_programs,fabric_*,$(BENCH),,$$(FABRIC_LIBS))
$(call bench_programs,ofishim_*,$(BENCH)/ofishim,$(LIB_SHARED))
BENCH_PROGRAMS += $(BUILD)/test/fake/libfabric.so.1

# The armci_* programs are built for each runtime, against its own headers.
# $(call bench_runtime,NAME,PREREQUISITES,FLAGS,LIBRARIES)
BENCH_ARMCI := $(basename $(notdir $(wildcard bench/programs/armci_*.c)))
define bench_runtime
BENCH_PROGRAMS += $(addprefix $(BENCH)/$1/,$(BENCH_ARMCI))
$(BENCH)/$1/armci_%: bench/programs/armci_%.c $(wildcard bench/support/*.h) $(BENCH_SUPPORT) $2
	$$(call say,CC)
	$$(Q)$$(COMPILE_C) -Ibench/support $3 $$(MPI_CFLAGS_openmpi) $$(LDFLAGS) -o $$@ $$< \
	    $(BENCH_SUPPORT) $4 $$(MPI_LIBS_openmpi) -lm
endef

# The Global Arrays job is one object for all runtimes, aligned so that it computes equally fast.
$(BENCH)/ga_tasks.o: examples/ga_tasks.c $(FLAGS_RECORD)
	$(call say,CC)
	$(Q)$(COMPILE_C) $(MPI_CFLAGS_openmpi) -O3 -falign-loops=64 -c -o $@ $<

# $(call bench_tasks,NAME,PREREQUISITES,LIBRARIES)
define bench_tasks
BENCH_PROGRAMS += $(BENCH)/$1/ga_tasks
$(BENCH)/$1/ga_tasks: $(BENCH)/ga_tasks.o $2
	$$(call say,LINK)
	$$(Q)$$(LINK) -o $$@ $$< $3 $$(MPI_LIBS_openmpi)
endef
# The distribution's Global Arrays, which has ARMCI-MPI's ABI, with the ARMCI in $1.
bench_system_ga = -no-pie -lga-openmpi $1 -lscalapack-openmpi -llapack -lblas -l:libgfortran.so.5 -lm

# An RPATH, unlike a RUNPATH, cannot be overridden by a drop-in that is left on LD_LIBRARY_PATH.
bench_link = -L$1/lib -Wl,--disable-new-dtags,--no-as-needed,-rpath,$(abspath $1)/lib -l$2
bench_prefix_runtime = $(call bench_runtime,$1,$3,-isystem $2/include,$(call bench_link,$2,armci))

BENCH_OURS := $(BUILD)/lib/ofishim/openmpi
$(eval $(call bench_prefix_runtime,ofishim,$(BENCH_OURS)/comex,\
    | $(BENCH_OURS)/comex/lib/libarmci.so))
# These take turns between ofishim and the libfabric that it has loaded.
$(call bench_objects,bench/programs/paired_%): private EXTRA_FLAGS += -isystem $(BENCH_OURS)/comex/include
$(call bench_objects,$(wildcard bench/programs/paired_*.c)): | $(BENCH_OURS)/comex/lib/libarmci.so
$(call bench_programs,paired_*,$(BENCH)/ofishim,$(LIB_SHARED),\
    $(call bench_link,$(BENCH_OURS)/comex,armci) $$(FABRIC_LIBS))
$(eval $(call bench_tasks,ofishim,| $(BENCH_OURS)/armci-mpi/lib/libarmci.so,\
    $(call bench_system_ga,$(call bench_link,$(BENCH_OURS)/armci-mpi,armci))))
$(eval $(call bench_runtime,ARMCI-MPI,,,-larmci-openmpi))
BENCH_PROGRAMS += $(BENCH)/ARMCI-MPI/stripped_transfers
$(BENCH)/ARMCI-MPI/stripped_transfers: $(BENCH)/ARMCI-MPI/armci_transfers
	$(call say,STRIP)
	$(Q)strip -o $@ $<
$(eval $(call bench_tasks,ARMCI-MPI,,$(call bench_system_ga,-larmci-openmpi)))

# Each word of BENCH_PEERS and BENCH_MPIS is PREFIX or NAME=PREFIX.
bench_peer_prefix = $(abspath $(lastword $(subst =, ,$1)))
bench_peer_name = $(if $(findstring =,$1),$(firstword $(subst =, ,$1)),$(notdir $(abspath $1)))
BENCH_GA ?= $(patsubst %/lib/libga.so,%,$(firstword \
    $(foreach peer,$(BENCH_PEERS),$(wildcard $(call bench_peer_prefix,$(peer))/lib/libga.so))))

# $(call bench_peer,NAME,PREFIX). The record of its prefixes makes a change of them rebuild it.
define bench_peer
$(call bench_prefix_runtime,$1,$2,$(BENCH)/$1/prefixes)
$(if $(wildcard $2/include/comex.h),\
    $(if $(BENCH_GA),$(call bench_tasks,$1,$(BENCH)/$1/prefixes,\
        $(call bench_link,$2,armci) $(call bench_link,$(BENCH_GA),ga))),\
    $(call bench_tasks,$1,$(BENCH)/$1/prefixes,$(call bench_system_ga,$(call bench_link,$2,armci))))
$(BENCH)/$1/prefixes: always
	@test -e $2/include/armci.h || { echo 'BENCH_PEERS: $2 has no include/armci.h' >&2; exit 1; }
	@echo '$2 $(BENCH_GA)' | cmp -s - $$@ || \
	    { mkdir -p $$(@D) && rm -f $$(@D)/ga_tasks && echo '$2 $(BENCH_GA)' >$$@; }
endef
$(foreach peer,$(BENCH_PEERS),\
    $(eval $(call bench_peer,$(call bench_peer_name,$(peer)),$(call bench_peer_prefix,$(peer)))))

# The mpi_* programs are built for each MPI, and run with its launcher.
# $(call bench_mpi,NAME,LAUNCHER,FLAGS,LIBRARIES). The record of its flags makes a change rebuild it.
BENCH_PLAIN_MPI := $(basename $(notdir $(wildcard bench/programs/mpi_*.c)))
define bench_mpi
BENCH_LAUNCHERS += $1=$2
BENCH_PROGRAMS += $(addprefix $(BENCH)/mpi/$1/,$(BENCH_PLAIN_MPI))
$(BENCH)/mpi/$1/mpi_%: bench/programs/mpi_%.c $(wildcard bench/support/*.h) $(BENCH_SUPPORT) \
    $(BENCH)/mpi/$1/flags
	$$(call say,CC)
	$$(Q)$$(COMPILE_C) -Ibench/support $3 $$(LDFLAGS) -o $$@ $$< $(BENCH_SUPPORT) $4
$(BENCH)/mpi/$1/flags: always
	@command -v $2 >/dev/null || { echo 'bench: there is no launcher $2' >&2; exit 1; }
	@echo '$3 $4' | cmp -s - $$@ || { mkdir -p $$(@D) && echo '$3 $4' >$$@; }
endef
bench_prefix_mpi = $(call bench_mpi,$1,$2/bin/mpiexec,-isystem $2/include,$(call bench_link,$2,mpi))
$(foreach mpi,$(MPIS),$(if $(MPIEXEC_$(mpi)),\
    $(eval $(call bench_mpi,$(mpi),$(MPIEXEC_$(mpi)),$(MPI_CFLAGS_$(mpi)),$(MPI_LIBS_$(mpi))))))
$(foreach mpi,$(BENCH_MPIS),\
    $(eval $(call bench_prefix_mpi,$(call bench_peer_name,$(mpi)),$(call bench_peer_prefix,$(mpi)))))

ifneq ($(filter openmpi,$(MPIS)),)
bench-programs: $(BENCH_PROGRAMS) all
else
bench-programs:
	$(error The benchmarks need Open MPI (libopenmpi-dev): install it and run configure again)
endif

bench_option = $(if $(BENCH_$2),--$1='$(subst ','\'',$(BENCH_$2))')
bench: bench-programs
	$(Q)$(BENCH_PYTHON) -B -m bench.driver --build $(BUILD) --mpiexec $(MPIEXEC_openmpi) \
	    --peers ARMCI-MPI $(foreach peer,$(BENCH_PEERS),$(call bench_peer_name,$(peer))) \
	    --fabrics $(BENCH_FABRICS) --nwchems $(BENCH_NWCHEMS) --mpis $(BENCH_LAUNCHERS) \
	    $(call bench_option,ucx,UCX) $(call bench_option,suites,SUITES) \
	    $(call bench_option,runtimes,RUNTIMES) $(call bench_option,placements,PLACEMENTS) \
	    $(call bench_option,rows,ROWS) $(call bench_option,repeats,REPEATS) \
	    $(call bench_option,timeout,TIMEOUT) $(call bench_option,wrap,WRAP) \
	    $(call bench_option,output,OUTPUT)

# On a real GPU. It shares nothing with the rest but the clocks.
DEVICE_BENCH := $(BENCH)/device/against_driver
$(DEVICE_BENCH): private EXTRA_LIBS += $(MPI_LIBS_openmpi) -ldl
$(DEVICE_BENCH): $(call bench_objects,bench/device/against_driver.cpp) $(LIB_ARCHIVE)
	$(link_program)
TEST_NEEDS += $(if $(filter openmpi,$(MPIS)),$(DEVICE_BENCH))
bench-device: $(DEVICE_BENCH)
	$(Q)OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
	    $(MPIEXEC_openmpi) --oversubscribe --bind-to none -n 2 $< bench/device/plain_sum.ptx

bench-docs:
	$(Q)python3 -B -m bench.driver.publish $(or $(BENCH_OUTPUT),$(BENCH)/results) docs/performance.md
