# Only Go is needed, except where a target says otherwise.

# One build configuration for everything but `race`, so that each package compiles once.
export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)

FAULTS ?= 200

.PHONY: build test race lint lint-chart tools demo bench soak clean

# bin/tenet, bin/shard and bin/coordinator.
build:
	go build -o bin/ ./cmd/...

# Tests that need helm or clingo skip without them, unless CI=true.
test:
	go test -timeout 12m ./...

# Needs a C compiler.
race:
	CGO_ENABLED=1 go test -race -timeout 40m ./...

# Needs golangci-lint: see `tools`.
lint:
	go vet ./...
	golangci-lint run ./...

# Needs helm: see `tools`.
lint-chart:
	helm lint --strict charts/tenet
	helm template tenet charts/tenet >/dev/null

# Installs golangci-lint, helm and clingo under .tools, unless they are on the PATH.
tools:
	.ci/tools golangci-lint helm clingo

demo: build
	bin/tenet demo

bench: build
	go run ./bench

clean:
	rm -rf bin dist
