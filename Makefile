# Only Go is needed, except where a target says otherwise.

# One build configuration for everything but `race`, so that each package compiles once.
export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)

RELEASE := 85e0500
FAULTS ?= 200
DURATION ?= 10m
IMAGE ?= tenet:$(shell sed -n 's/^appVersion: //p' charts/tenet/Chart.yaml)
ARCH ?= $(shell go env GOARCH)
AUTHORITIES ?= $(firstword $(wildcard /etc/ssl/certs/ca-certificates.crt /etc/ssl/cert.pem))

.PHONY: build test test-large race lint lint-console lint-chart tools demo dist bench seeds soak soak-memory test-chart image clean

# bin/tenet, bin/shard and bin/coordinator.
build:
	go build -o bin/ ./cmd/...

# Tests that need one of the `tools` skip without it, unless CI=true.
test:
	go test -timeout 12m ./...

# Also the tests that take minutes, and gigabytes.
test-large:
	TENET_LARGE=true go test -p 1 -timeout 0 ./...

# Needs a C compiler.
race:
	CGO_ENABLED=1 go test -race -timeout 40m ./...

# Needs golangci-lint: see `tools`. Its cache holds the paths of the checkout that filled it, so each has its own.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint:
	go vet ./...
	golangci-lint run ./...

# Needs Node.js, which nothing else does.
lint-console:
	cd internal/web && npm ci --no-audit --no-fund && npm run --silent lint

# Needs helm: see `tools`.
lint-chart:
	helm lint --strict charts/tenet
	helm template tenet charts/tenet >/dev/null

# Installs what the checks need, unless it is on the PATH: under .tools, or as Debian packages.
tools:
	.ci/tools golangci-lint helm clingo promtool nats chromium npm curl

demo: build
	@PATH="$(CURDIR)/bin:$$PATH" sh examples/demo.sh

# The three programs, with the manual and the examples, for the system that GOOS and GOARCH name.
dist: NAME = tenet-$(shell go env GOOS)-$(shell go env GOARCH)
dist:
	rm -rf dist/$(NAME)
	go build -ldflags=-s -o dist/$(NAME)/bin/ ./cmd/...
	cp -R README.md CHANGELOG.md CONTRIBUTING.md docs examples charts dist/$(NAME)/
	tar -C dist -czf dist/$(NAME).tar.gz $(NAME)
	rm -rf dist/$(NAME)

bench: build bin/released/tenet
	go run ./bench --released bin/released

# The last release, which some rows are measured beside.
bin/released/tenet:
	mkdir -p bin/released/src
	git archive $(RELEASE) | tar -x -C bin/released/src
	cd bin/released/src && go build -o ../ ./cmd/...
	rm -r bin/released/src

# The engine's property tests, on SEEDS fresh seeds in each mix of features. SEED repeats a run.
seeds:
	TENET_SEED=$(or $(SEED),$(shell date +%s)) TENET_SEEDS=$(or $(SEEDS),200) go test -count=1 -timeout 0 ./engine

# Real processes under FAULTS faults. SEED repeats a run's choices.
soak:
	TENET_FAULTS=$(FAULTS) TENET_SEED=$(SEED) go test -count=1 -timeout 0 -v -run TestFaults ./internal/systemtest

# Dear requests among ordinary writes for DURATION, with each replica held to the chart's memory.
soak-memory:
	TENET_SOAK=$(DURATION) TENET_SEED=$(SEED) go test -count=1 -timeout 0 -v -run TestDearRequestsAmongWrites ./internal/systemtest

# Installs, upgrades and removes the chart against a Kubernetes API server on loopback.
test-chart:
	.ci/tools helm etcd kube-apiserver kube-controller-manager
	TENET_KUBERNETES=true go test -count=1 -v -run TestChartLifecycle ./internal/systemtest

# dist/image.tar, for `docker load`, `kind load image-archive` or `crane push`. Needs no Docker engine.
image:
	GOOS=linux GOARCH=$(ARCH) go build -ldflags=-s -o dist/image/ ./cmd/...
	go run ./internal/mkimage -tag $(IMAGE) -arch $(ARCH) -authorities "$(AUTHORITIES)" -out dist/image.tar dist/image/*

clean:
	rm -rf bin dist
