GO ?= go
COMMIT := $(shell git rev-parse --short=12 HEAD 2>/dev/null)
LDFLAGS := -X evalctl/cmd/internal/cmdline.commit=$(COMMIT)

.PHONY: build demo test clean

# Builds both binaries into bin/.
build:
	CGO_ENABLED=0 $(GO) build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/evalctl ./cmd/evalctl-worker

# Takes the sample suite through enqueue, worker and report. It is ours, so we acknowledge it.
demo: build
	bin/evalctl init --force
	bin/evalctl enqueue demo --acknowledge-unsandboxed-runner
	bin/evalctl-worker --drain --log-format console
	bin/evalctl report latest

# make test TESTFLAGS=-race
test:
	$(GO) test $(TESTFLAGS) ./...

clean:
	rm -rf bin dist
