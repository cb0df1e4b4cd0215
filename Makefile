# scripts/setup puts a Go here if the system's is too old.
export PATH := $(CURDIR)/.cache/go/bin:$(PATH)
GO := env go
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
# gotestsum lists skipped tests with their reasons, and counts them. The suites run one after another, and share
# one build of gprof-mpi. They run programs that Go's cache of results knows nothing of, hence -count 1.
GO_TEST := export GPROF_MPI_TEST_SHARED=$$(mktemp -d) && trap 'rm -rf $$GPROF_MPI_TEST_SHARED' EXIT && \
	$(GO) run gotest.tools/gotestsum@v1.13.0 -- -count 1 -p 1 -parallel 3 -timeout 60m
# Outside the checkout, because test jobs may run as another user.
MPIS ?= /var/tmp/gprof-mpi-mpis-$(shell id -u)
export GPROF_MPI_TEST_PYTHONS ?= $(MPIS)/pythons
FUZZ_TIME ?= 20s
UNIT = $(shell PATH="$(PATH)" go list ./... | grep -v /test/e2e/)
PACKAGES = $(if $(SUITE),$(if $(filter unit,$(SUITE)),$(UNIT),./test/e2e/$(SUITE)),./...)
ON_LIBC := Exact$$|CallPaths|Linking|Thread|Fortran|Python|Loaded|Undisturbed|Inert|SecondTool|Spawned|EarlyEnds|Collector[DH]|Descriptors|Signal|Pairs|FiveWays|HostFile|Regions
CONCURRENT = $(sort $(dir $(shell grep -rlE --include '*.go' --exclude-dir test --exclude-dir testdata '^\s*go [a-z]|\.Go\b|parallel\.[A-Z]|"net/http"' ./*)))
# These repeat the same concurrent code on many inputs, which takes minutes under the detector.
SLOW_UNDER_RACE := ^Test(WaitingIsThatOf|EachPattern|WindowsName|PredictionsFromWindows|DeadlocksOfMany|AGridWithSkewed|ReportsDependOn|AnyEvents|ARareDelay|TheSavingOf)
RACE_E2E := ^Test(Threads|Interrupt|CollectorDies|JobsIntoOneFolder.*|IPMBanner.*|RecordsThatCUPTI.*|LibrariesLoaded.*|PairsLeave.*|CountingShort.*|BarePreload.*)$$

.PHONY: build demo dist test test-all test-dist test-sanitizers gpu-binaries test-gpu race lint fresh fuzz bench accuracy kernels
.NOTPARALLEL:

build:
	@scripts/setup build
	$(GO) build -o bin/ ./cmd/gprof-mpi

demo: build
	@scripts/setup demo
	bin/gprof-mpi demo

# VERSION overrides git's: make dist VERSION=v1.2.3
dist:
	@scripts/setup build && scripts/setup dist
	rm -rf dist
	scripts/dist dist

# SUITE chooses one of unit, exact, timing, cluster, browser and release: make test SUITE=exact
test:
	@scripts/setup build && scripts/setup test
	$(GO) build ./...
	$(GO_TEST) $(PACKAGES)

test-all: export GPROF_MPI_TEST_MPIS := $(MPIS)
test-all test-dist: export GPROF_MPI_TEST_KERNEL := $(MPIS)/vmlinuz-arm64
test-all: export GPROF_MPI_TEST_SLURM := 1
test-all:
	@scripts/setup mpis && scripts/setup qemu && scripts/setup slurm
	@$(MAKE) --no-print-directory test race test-dist test-sanitizers fuzz

# The builds for other systems, and then the end-to-end tests that lean most on libc, with the prebuilt library.
test-dist: export GPROF_MPI_TEST_ARM64 := $(MPIS)/debian-arm64
test-dist: dist
	@scripts/setup test && scripts/setup qemu && scripts/setup arm64
	export GPROF_MPI_TEST_DIST=$(CURDIR)/dist && $(GO_TEST) -run 'OtherSystems|OnArm64' ./test/e2e/release
	tar -xzf dist/*-linux-$$($(GO) env GOARCH).tar.gz --strip-components 1 --wildcards '*/bin/gprof-mpi'
	export GPROF_MPI_TEST_PREBUILT=$(CURDIR) && $(GO_TEST) -run '$(ON_LIBC)' ./test/e2e/...

test-sanitizers:
	@scripts/setup build && scripts/setup test
	export GPROF_MPI_TEST_SANITIZERS=1 && $(GO_TEST) -run TestSanitizers ./test/e2e/exact

# What test-gpu runs. On a machine without Go, bring a checkout in which this has been made.
gpu-binaries:
	@scripts/setup build
	CGO_ENABLED=0 $(GO) build -ldflags=-w -o bin/ ./cmd/gprof-mpi
	CGO_ENABLED=0 $(GO) build -ldflags=-s -o bin/ ./test/bench
	CGO_ENABLED=0 $(GO) test -c -ldflags=-s -o bin/e2e.test ./test/e2e/exact

# It needs a GPU, nvcc, and Open MPI's mpicxx and mpirun.
test-gpu: $(if $(shell PATH="$(PATH)"; command -v go),gpu-binaries)
	GPROF_MPI_TEST_PREBUILT=$(CURDIR) GPROF_MPI_TEST_GPU=1 bin/e2e.test -test.v -test.run OnARealGPU
	bin/bench -parts gpu -mpicc mpicc -mpirun mpirun -launches 7

# The unit tests of each package that starts goroutines, and then end-to-end tests, which build gprof-mpi,
# and so the collector, with the detector too.
race:
	@scripts/setup build && scripts/setup test
	$(GO_TEST) -race -skip '$(SLOW_UNDER_RACE)' $(CONCURRENT)
	$(GO_TEST) -race -run '$(RACE_E2E)' ./test/e2e/exact ./test/e2e/timing ./test/e2e/cluster

lint:
	@scripts/setup build && scripts/setup lint
	$(GO) vet -tags reader ./cmd/gprof-mpi
	$(GO) run $(GOLANGCI_LINT) run
	scripts/lint-c
	npm run --silent lint
	git ls-files '*.py' | xargs pyflakes3
	shellcheck scripts/* .ci/run

# Fails if a generated file, go.mod or go.sum is out of date.
fresh:
	$(GO) test -count 1 -run '^TestGeneratedFilesAreFresh$$' $(UNIT)
	$(GO) mod tidy -diff

fuzz:
	@grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z]*' . | while IFS=' ' read -r file name; do \
		$(GO) test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) "$${file%/*}" || exit; \
	done

# All tests, with those that measure how close the figures come. It needs an idle machine.
accuracy: export GPROF_MPI_TEST_ACCURACY := 1
accuracy: export GOTESTSUM_FORMAT := standard-verbose
accuracy: export GPROF_MPI_TEST_MPIS := $(if $(wildcard $(MPIS)/impi),$(MPIS))
accuracy: test

# The verdicts on kernels whose truth is measured. KEEP names a folder in which to keep the truth and the results.
kernels: build
	@scripts/setup test && scripts/setup openblas
	$(GO) run ./test/bench/kernels $(if $(KEEP),-keep $(KEEP))

# PEERS lists other profilers' libraries: make bench PEERS=/opt/ipm/lib/libipm.so
# PARTS chooses what to measure: make bench PARTS=content,scale
# SEED and PROGRAMS choose the random programs: make bench PARTS=replay SEED=0 PROGRAMS=0.1
bench: build
	@scripts/setup test
	$(GO) run ./test/bench $(if $(PARTS),-parts $(PARTS)) $(if $(SEED),-seed $(SEED)) $(if $(PROGRAMS),-programs $(PROGRAMS)) $(PEERS)
