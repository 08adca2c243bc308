GO            ?= go
GOLANGCI_LINT ?= golangci-lint
PREFIX        ?= /usr/local
ARCHES        ?= amd64 arm64
DIST          ?= dist
OPERATIONS    ?= 1000000
VERSION       ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

PROGRAM := bin/sandboxfs
SOURCES := go.mod go.sum $(wildcard configs/*/*) $(shell find . -name '*.go' ! -name '*_test.go')

# Go's own stamp is off: it fails where git distrusts the checkout's owner.
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -buildvcs=false -ldflags '-X main.version=$(VERSION)' -o $(PROGRAM) ./cmd/sandboxfs

.PHONY: bench build demo dist test test-agents soak lint install clean

build:
	$(BUILD)

demo: build
	@sh scripts/demo.sh $(PROGRAM)

dist:
	@GO='$(GO)' sh scripts/dist.sh '$(VERSION)' '$(DIST)' $(ARCHES)

# The longest package goes first, so that the others run beside it. On two slow cores it nears Go's limit of ten minutes.
# No result is taken from Go's cache, which does not see a change to the program that the tests build.
# TESTFLAGS holds more flags for go test, such as -v or -run=Undo.
test:
	$(GO) test -count=1 -timeout=20m $(TESTFLAGS) ./tests ./...

# The real agents against a scripted model. They must be on PATH: tests/agents/package.json has their versions.
test-agents:
	$(GO) test -count=1 -timeout=15m $(TESTFLAGS) ./tests/agents -agents

# The model test at length. SEED=N repeats a run.
soak:
	@seed=$(SEED); seed=$${seed:-$$(od -An -N4 -tu4 /dev/urandom | tr -d ' ')}; echo "seed $$seed"; \
		$(GO) test ./tests/model -v -count=1 -timeout=2h -operations=$(OPERATIONS) -rapid.seed=$$seed

# BENCH holds flags for the benchmark, such as -rounds 5 or -scale.
bench: build
	CGO_ENABLED=0 $(GO) build -buildvcs=false -o bin/bench ./bench
	bin/bench $(BENCH)

# The linter's cache names files by the path at which it first saw them, and it reads //nolint from there.
# So a cache that two checkouts share reports false findings once the first is removed.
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
