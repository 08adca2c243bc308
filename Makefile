GO            ?= go
GOLANGCI_LINT ?= golangci-lint
PREFIX        ?= /usr/local
ARCHES        ?= amd64 arm64
DIST          ?= dist
OPERATIONS    ?= 1000000
VERSION       ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

PROGRAM := bin/sandboxfs
SOURCES := go.mod go.sum $(wildcard configs/*/*) $(shell find . -name '*.go' ! -name '*_test.go')

# -buildvcs is off because it fails when git distrusts the checkout's owner.
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -buildvcs=false -ldflags '-X main.version=$(VERSION)' -o $(PROGRAM) ./cmd/sandboxfs

.PHONY: bench build demo dist test test-all test-slow test-race test-agents soak lint install clean

build:
	$(BUILD)

demo: build
	@sh scripts/demo.sh $(PROGRAM)

dist:
	@GO='$(GO)' sh scripts/dist.sh '$(VERSION)' '$(DIST)' $(ARCHES)

# -count=1 bypasses Go's cache of results, which does not notice a change to the program that the tests build.
# TESTFLAGS holds more flags for go test, such as -v or -run=Undo.
GO_TEST = $(GO) test -count=1 -timeout=20m $(TESTFLAGS)

# ./tests takes longest, so it starts first and the other packages run beside it.
test:
	$(GO_TEST) -skip='^TestSlow' ./tests ./...

test-all: test test-slow test-race test-agents

# Containers, packaging, package managers, large trees and races.
test-slow:
	$(GO_TEST) ./tests -slow
	$(GO_TEST) ./fusefs -run='^TestSlow'

# The races again, with Go's race detector in both the tests and the program.
test-race:
	$(GO_TEST) -race -run='^TestRace' ./tests

# Real agents against a scripted model. The agents must be on PATH, and tests/agents/package.json has their versions.
test-agents:
	$(GO_TEST) ./tests/agents -agents

# A long run of the model test. SEED=N repeats a run.
soak:
	@seed=$(SEED); seed=$${seed:-$$(od -An -N4 -tu4 /dev/urandom | tr -d ' ')}; echo "seed $$seed"; \
		$(GO) test ./tests/model -v -count=1 -timeout=2h -operations=$(OPERATIONS) -rapid.seed=$$seed

# BENCH holds flags for the benchmark, such as -rounds 5 or -scale.
bench: build
	CGO_ENABLED=0 $(GO) build -buildvcs=false -o bin/bench ./bench
	bin/bench $(BENCH)

# Each checkout has its own linter cache. The cache holds absolute paths, from which the linter reads //nolint comments,
# so a shared cache reports false findings once another checkout is removed.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/.lint-cache
lint:
	@unformatted=$$("$$($(GO) env GOROOT)/bin/gofmt" -l .) && test -z "$$unformatted" || \
		{ echo "gofmt -w needs to be run on:" $$unformatted >&2; exit 1; }
	$(GO) vet ./...
	$(GO) vet -tags manual ./cmd/sandboxfs
	$(GOLANGCI_LINT) run ./...

# Builds only if the program is out of date, since sudo's PATH seldom has go.
install: $(PROGRAM)
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 $(PROGRAM) '$(DESTDIR)$(PREFIX)/bin/sandboxfs'

$(PROGRAM): $(SOURCES)
	$(BUILD)

clean:
	rm -rf bin dist
