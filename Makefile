export CGO_ENABLED = 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
GO_BUILD = go build -ldflags '-s -w -X main.version=$(VERSION)'
GO_RACE = CGO_ENABLED=1 go test -race -vet=off -count=1 -timeout 2h

.PHONY: build run demo test test-race test-cluster test-long fuzz lint bench bench-cluster dist vulncheck clean

build:
	$(GO_BUILD) -o bin/bailey ./cmd/bailey

# Pass flags as: make run FLAGS='--data /srv/bailey'
run: build
	exec bin/bailey serve $(FLAGS)

demo: build
	PATH="$(CURDIR)/bin:$$PATH" scripts/demo

test:
	scripts/need-test-tools
	go test -vet=off -count=1 -timeout 30m ./...

# The race detector needs a C compiler, and its own build of each package. These have few dependencies.
test-race:
	$(GO_RACE) -run 'Linearizable|Repack' -skip TheServer ./refs ./test/race

# These install Nomad, and run it in network namespaces with no route out.
test-cluster:
	scripts/need-test-tools
	scripts/test-cluster

# Every failpoint and many more seeds. Under the race detector, the end-to-end tests build their server with it too.
test-long:
	scripts/need-test-tools
	BAILEY_LONG=1 go test -vet=off -count=1 -timeout 6h ./...
	BAILEY_LONG=1 $(GO_RACE) ./test/race
	$(GO_RACE) ./refs/... ./jailer/... ./places/... ./runs/... ./memory/... ./forge/... ./test/federation ./test/review ./test/runs

fuzz:
	scripts/fuzz '$(or $(EACH),10m)'

# The linter caches each finding with its full path, so checkouts that share a cache get each other's.
lint:
	GOLANGCI_LINT_CACHE='$(CURDIR)/.cache/lint' $$(scripts/need-linter) run ./...
	go vet ./...

# Choose with: make bench ONLY=Inbox
bench:
	go test -vet=off -timeout 2h -p 1 -run '^$$' -bench '$(or $(ONLY),.)' ./...

bench-cluster:
	scripts/test-cluster ./test/bench -run '^$$' -bench '$(or $(ONLY),Cluster)' -benchtime 1x

dist:
	scripts/dist '$(VERSION)'

# Needs a network, for the database of known flaws.
vulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@latest ./...

clean:
	rm -rf bin dist .cache
