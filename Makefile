# An installation of PostgreSQL 18, for bench and conformance. The default one is fetched on first use.
POSTGRES ?= .tools/postgres
# The directory that holds the outside suites, sqllogictest/ and isolation/.
SUITES ?= ../shared/suites
# Extra flags for the server, the benchmark or the conformance tests.
ARGS ?=

GOLANGCI_VERSION := v2.15.0
GOLANGCI_LINT ?= .tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
CONCURRENT = ./tests/... $(shell go list ./internal/... | grep -E '/(txn|shard|twopc|arbiter|lockmgr|mvcc|storage|session|pgwire)(/|$$)')

.PHONY: build run test race lint bench conformance

build:
	go build -o bin/txdb ./cmd/txdb

run: build
	bin/txdb serve $(ARGS)

test:
	go test ./...

race:
	go test -race $(CONCURRENT)

lint: $(GOLANGCI_LINT)
	@unformatted=$$(gofmt -l $$(go list -tags conformance -f '{{.Dir}}/*.go' ./...)); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet -tags conformance ./...
	$(GOLANGCI_LINT) run

# Example: make bench ARGS='-seconds 30 -rounds 5 -workloads select,tpcb'
bench: build $(POSTGRES)/bin/pgbench
	go run ./internal/bench -txdb bin/txdb -postgres "$(abspath $(POSTGRES))" -suites "$(SUITES)" $(ARGS)

# Example: make conformance ARGS='-test.run Pgbench -scale 1 -seconds 5'
conformance: build $(POSTGRES)/bin/pgbench
	go test -tags conformance -count 1 -timeout 1h -v ./conformance -args -txdb "$(abspath bin/txdb)" \
		-postgres "$(abspath $(POSTGRES))" -suites "$(abspath $(SUITES))" $(ARGS)

$(GOLANGCI_LINT):
	GOBIN="$(abspath $(@D))" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(POSTGRES)/bin/pgbench:
	@command -v micromamba >/dev/null || { echo "Install micromamba, or set POSTGRES to an installation of PostgreSQL 18."; exit 1; }
	micromamba create -y -q -p "$(abspath $(POSTGRES))" -c conda-forge postgresql=18
