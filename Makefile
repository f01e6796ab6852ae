# Short cuts over CMake. demo, the tests, lint and sanitize first install the Debian packages that
# they lack (packaging/needs/).
#
#   make            build build/bin/slipway
#   make demo       run an MPI batch job on four virtual nodes, and show its energy
#   make test       the unit, end-to-end and conformance tests; TESTS=REGEX picks some
#   make test-stacks
#                   conda-forge's Open MPI 5, MPICH 5 and mpi4py, and LAMMPS; needs micromamba
#   make test-clients
#                   submitit, dask-jobqueue, Snakemake, Parsl and batchtools; needs micromamba
#   make test-slurm-new
#                   `slipway nest` inside the Slurm of Debian unstable, unpacked in SLURM_NEW
#   make test-browser
#                   the page of `slipway report`, in headless Chromium
#   make test-guest containment by cgroups, in a qemu guest
#   make test-install
#                   the packages in a chroot, and `make install` from a clone; needs root
#   make test-systemd
#                   the units under systemd, in a qemu guest; needs root
#   make test-upgrade
#                   an upgrade from the daemons of 20dd152, which it builds from git
#   make test-oldest
#                   a build with the oldest GLib and SQLite, and no libpmix; needs micromamba
#   make test-conda an MPI job from the build of `make conda`
#   make bench      the same commands against Slurm, side by side
#   make bench-growth
#                   large queues, histories and clusters
#   make bench-meter
#                   what the energy meter costs, idle and for each job
#   make check-nvml the meter against nvidia-smi, on a host with NVIDIA GPUs
#   make lint       clang-format, include directions, shellcheck and clang-tidy
#   make sanitize   the tests again, under AddressSanitizer and UndefinedBehaviorSanitizer
#   make fuzz       each parser under libFuzzer, for RUNS inputs from SEED
#   make soak       5,000 real jobs through 100 faults
#   make format     reformat the C files
#   make install    copy the programs, units and manual to PREFIX, below DESTDIR
#   make deb        the Debian packages, in build/deb
#   make conda      build in build-conda from conda-forge's packages alone; needs micromamba
#   make clean

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
TESTS ?= .
RUNS ?= 20000
SEED ?= 1
CMAKE_FLAGS ?=
GENERATOR = $(if $(shell command -v ninja ninja-build),-G Ninja)

# $(call build,FOLDER,FLAGS[,TARGET])
define build
@cmake -S . -B $(1) $(if $(wildcard $(1)/CMakeCache.txt),,$(GENERATOR)) --log-level=WARNING $(2) $(CMAKE_FLAGS) || \
	{ scripts/packages check build; exit 1; }
@cmake --build $(1) --parallel $(JOBS) --target $(or $(3),all)
endef
# The tests mostly wait, so two share a core.
CTEST = ctest --parallel $$((2 * $(JOBS))) --output-on-failure --no-tests=error --tests-regex '$(TESTS)'

.PHONY: all demo test test-browser test-stacks test-guest test-clients lint sanitize fuzz soak format install clean test-packages test-build
.NOTPARALLEL:
.DELETE_ON_ERROR:

all:
	$(call build,$(BUILD))

demo:
	@scripts/packages install build demo
	$(call build,$(BUILD))
	@$(BUILD)/bin/slipway with --nodes 4 --cpus 2 --config examples/demo.conf -- examples/demo $(BUILD)/demo

test-packages:
	@scripts/packages install build demo test

test-build: test-packages
	$(call build,$(BUILD),-DSLIPWAY_TESTS=ON)

test: test-build
	$(CTEST) --test-dir $(BUILD)

test-stacks:
	@scripts/packages install build demo stacks
	$(call build,$(BUILD))
	tests/stacks/install $(BUILD)/stacks
	SLIPWAY_BUILD=$(abspath $(BUILD)) bats --print-output-on-failure --timing tests/stacks

.PHONY: test-upgrade
test-upgrade: test-build
	tests/upgrade/build-release 20dd152 $(BUILD)/20dd152
	SLIPWAY_BUILD=$(abspath $(BUILD)) SLIPWAY_RELEASE=$(abspath $(BUILD))/20dd152/build \
		bats --print-output-on-failure --timing tests/upgrade

test-clients:
	@scripts/packages install build clients
	$(call build,$(BUILD))
	tests/clients/install $(BUILD)/clients
	SLIPWAY_BUILD=$(abspath $(BUILD)) bats --print-output-on-failure --timing tests/clients

SLURM_NEW ?= $(BUILD)/slurm-new
.PHONY: test-slurm-new
test-slurm-new: test-build
	@scripts/packages install slurm-new
	[ -x $(SLURM_NEW)/bin/slurmctld ] || tests/peer/install-slurm $(SLURM_NEW)
	SITE_SLURM_ROOT=$(abspath $(SLURM_NEW)) SLIPWAY_BUILD=$(abspath $(BUILD)) \
		bats --print-output-on-failure --timing tests/e2e/nest_slurm*.bats

test-browser: test-build
	@scripts/packages install browser
	SLIPWAY_BUILD=$(abspath $(BUILD)) bats --print-output-on-failure --timing tests/browser

test-guest:
	@scripts/packages install build guest
	$(call build,$(BUILD))
	tests/guest/boot $(BUILD)

.PHONY: bench bench-growth bench-meter check-nvml
bench: test-build
	@scripts/packages install bench
	bench/compare $(BUILD)

bench-growth: test-build
	@scripts/packages install bench
	bench/growth $(BUILD)

bench-meter: all
	@scripts/packages install test
	bench/meter $(BUILD)

check-nvml: all
	tests/hardware/nvml $(BUILD)

lint: test-build
	@scripts/packages install lint
	@scripts/lint $(BUILD)

sanitize: test-packages
	$(call build,$(BUILD)-sanitize,-DSLIPWAY_TESTS=ON -DSLIPWAY_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug)
	scripts/sanitized $(CTEST) --test-dir $(BUILD)-sanitize

fuzz: test-packages
	@scripts/packages install fuzz
	$(call build,$(BUILD)-fuzz,-DSLIPWAY_TESTS=ON -DSLIPWAY_SANITIZE=ON -DSLIPWAY_FUZZ=ON \
		-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_COMPILER=clang,fuzzers)
	tests/fuzz/run $(BUILD)-fuzz $(RUNS) $(SEED)

soak: test-build
	SLIPWAY_BUILD=$(BUILD) tests/soak

format:
	@scripts/packages install lint
	@scripts/lint --format

install: export PREFIX := $(PREFIX)
install: all
	@scripts/install $(BUILD) "$$PREFIX"

.PHONY: deb conda test-install test-systemd test-conda
deb:
	@scripts/packages install build deb
	packaging/build-deb $(BUILD)/deb

CONDA_ENV ?= $(BUILD)-conda/env
IN_CONDA = micromamba run --prefix $(abspath $(CONDA_ENV))
$(CONDA_ENV)/conda-meta/history: environment.yml
	@command -v micromamba >/dev/null || { echo "micromamba is missing; put it on PATH" >&2; exit 1; }
	micromamba create --yes --prefix $(abspath $(CONDA_ENV)) --file $<

conda: $(CONDA_ENV)/conda-meta/history
	$(IN_CONDA) make BUILD=$(BUILD)-conda

test-conda: conda
	$(IN_CONDA) make BUILD=$(BUILD)-conda demo

.PHONY: test-oldest
test-oldest: test-packages
	tests/oldest-libraries $(BUILD)/oldest

test-install: deb
	@scripts/packages install demo install
	SLIPWAY_BUILD=$(abspath $(BUILD)) bats --print-output-on-failure --timing tests/install

test-systemd: deb
	@scripts/packages install guest install
	tests/install/systemd/boot $(BUILD)

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize $(BUILD)-fuzz $(BUILD)-conda
