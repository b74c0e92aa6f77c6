# An installation of PostgreSQL 18, for bench and conformance. The default one is fetched on first use.
POSTGRES ?= .tools/postgres
# The directory that holds the outside suites. CONTRIBUTING.md lists them.
SUITES ?= ../shared/suites
# Extra flags for the server, the benchmark or the conformance tests.
ARGS ?=
# Where install puts the binary: in $(PREFIX)/bin, or else where Go does, which is $GOBIN.
PREFIX ?=

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
STAMP = -ldflags '-X main.version=$(VERSION)'
DIST ?= dist
ARCHIVE = txdb-$(or $(VERSION),devel)-$(shell go env GOOS)-$(shell go env GOARCH)

# The clients that conformance tries: Debian's releases, and recent ones of those for Python.
DEBIAN_CLIENTS := python3-psycopg2 python3-psycopg python3-asyncpg python3-sqlalchemy python3-alembic python3-django \
	libpostgresql-jdbc-java sysbench
RUBY_APPS := ruby-activerecord ruby-pg ruby-minitest
PYTHON_CLIENTS := .tools/python-clients
NODE_CLIENTS := tests/conformance/clients/node/node_modules
NODE_APPS := tests/conformance/apps/node/node_modules

GOLANGCI_VERSION := v2.15.0
GOLANGCI_LINT ?= .tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
CONCURRENT = ./tests/... ./txn/... ./twopc ./lockmgr/... ./mvcc ./storage ./sql/session/... ./pgwire/... ./internal/cluster/... ./internal/isolab/proxy
CONFORMANCE = go test -tags conformance -count 1 -timeout 0 -v ./tests/conformance -args -txdb "$(abspath bin/txdb)" \
	-postgres "$(abspath $(POSTGRES))" -suites "$(abspath $(SUITES))" -python "$(abspath $(PYTHON_CLIENTS))/bin/python"

.PHONY: build install dist run cluster quick test race fuzz lint proto model bench conformance apps soak clients debian-clients

build:
	go build $(STAMP) -o bin/txdb ./cmd/txdb

install:
	$(if $(PREFIX),GOBIN="$$(mkdir -p "$(PREFIX)/bin" && cd "$(PREFIX)/bin" && pwd)") go install $(STAMP) ./cmd/txdb

dist:
	rm -rf "$(DIST)/$(ARCHIVE)"
	go build $(STAMP) -o "$(DIST)/$(ARCHIVE)/txdb" ./cmd/txdb
	cp -R docs examples $(wildcard README.md CHANGELOG.md LICENSE deploy) "$(DIST)/$(ARCHIVE)"
	go run ./internal/tools/licences ./cmd/txdb "$(DIST)/$(ARCHIVE)/licences"
	tar -C "$(DIST)" -czf "$(DIST)/$(ARCHIVE).tar.gz" "$(ARCHIVE)"
	rm -rf "$(DIST)/$(ARCHIVE)"
	@echo "Wrote $(DIST)/$(ARCHIVE).tar.gz"

run: build
	bin/txdb serve $(ARGS)

# Node N takes SQL on port 543N, and its peers on 743N. Ctrl-C stops all three.
CLUSTER_DATA ?= txdb-cluster
cluster: build
	@mkdir -p "$(CLUSTER_DATA)"
	@$(MAKE) --no-print-directory -j 3 node-3 node-4 node-5

node-%:
	bin/txdb serve --data "$(CLUSTER_DATA)/543$*" --listen 127.0.0.1:543$* --peer-listen 127.0.0.1:743$* \
		--peers 127.0.0.1:7433,127.0.0.1:7434,127.0.0.1:7435 --shards 3 $(ARGS)

# A quick check after a small change: the files of tests/sql on one shard, the golden plans and the binder's scripts.
# Linking a test binary costs more than running these, so other packages are tested only if named. Example: make quick ALSO=./mvcc
ALSO ?=
quick:
	go test -vet=off -run '^TestSQL$$//shards=1|^TestPlans$$|^TestBind$$' ./tests ./planner/optimize ./planner/bind
	$(if $(ALSO),go test -vet=off $(ALSO))

# The slowest package starts first. Vetting is part of lint.
test:
	go test -vet=off ./tests ./...

# It skips slow tests that have one client at a time, or whose servers are other processes.
race:
	go test -race -timeout 20m -skip '^TestSQL$$//shards=1|^TestProcess$$|^TestStoredSamples$$|ChangeNo' $(CONCURRENT)

# Runs each fuzz target whose name matches FUZZ. Example: make fuzz FUZZ=Input FUZZTIME=10m
FUZZ ?= .
FUZZTIME ?= 2m
fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz\w*' . | sed 's|[^/]*:func||' | grep -E '$(FUZZ)' | while read -r package target; do \
		go test "$$package" -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s $(ARGS) || exit; done

lint: $(GOLANGCI_LINT)
	@unformatted=$$(gofmt -l $$(go list -tags conformance -f '{{.Dir}}/*.go' ./...)); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet -tags conformance ./...
	$(GOLANGCI_LINT) run

# Writes the Go code of each .proto file again. That code is committed, so only a change to a .proto file needs protoc.
proto:
	@command -v protoc >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 protobuf-compiler; }
	go build -o .tools/protoc-gen-go google.golang.org/protobuf/cmd/protoc-gen-go
	protoc --plugin .tools/protoc-gen-go --go_out . --go_opt paths=source_relative $$(find . -name '*.proto' -not -path '*/node_modules/*' -not -path './.*')

model:
	@command -v spin >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 spin; }
	model/check
	go test ./txn ./internal/cluster -p 1 -count 1 -run Planted -v -sim.faults

# Example: make bench ARGS='-seconds 30 -rounds 5 -workloads select,tpcb'
bench: build $(POSTGRES)/bin/pgbench debian-clients
	go run ./internal/tools/bench -txdb bin/txdb -postgres "$(abspath $(POSTGRES))" -suites "$(SUITES)" $(ARGS)

# Example: make conformance ARGS='-test.run Pgbench -scale 1 -seconds 5'
conformance: DEBIAN_CLIENTS += $(RUBY_APPS) chromium chromium-driver fonts-dejavu-core iproute2
conformance: build $(POSTGRES)/bin/pgbench $(NODE_APPS) clients
	$(CONFORMANCE) -test.timeout 1h -test.skip '^TestApp(Miniflux|Queues)' $(ARGS)

# All the real applications, with the slow ones that conformance skips. Example: make apps ARGS='-test.run AppQueues/river'
apps: DEBIAN_CLIENTS = $(RUBY_APPS)
apps: build $(POSTGRES)/bin/pgbench $(NODE_APPS) debian-clients
	$(CONFORMANCE) -test.timeout 30m -test.run '^TestApp' $(ARGS)

# All tests of a cluster at full size, with rounds of faults for as long as SOAK. Example: make soak SOAK=8h
SOAK ?= 30m
soak: DEBIAN_CLIENTS += $(RUBY_APPS) iproute2
soak: build $(POSTGRES)/bin/pgbench $(NODE_APPS) clients
	$(CONFORMANCE) -test.run Cluster -full -soak $(SOAK) -fault-time 8s $(ARGS)

clients: debian-clients $(PYTHON_CLIENTS)/bin/mypy $(NODE_CLIENTS)

# Needs root only if something is missing.
debian-clients: PACKAGES = $(DEBIAN_CLIENTS) $(if $(shell command -v javac),,default-jdk-headless) $(if $(shell command -v npm),,npm)
debian-clients:
	@dpkg -s $(PACKAGES) >/dev/null 2>&1 || { apt-get update -qq && \
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 $(PACKAGES); }

$(PYTHON_CLIENTS)/bin/mypy:
	micromamba create -y -q -p "$(abspath $(PYTHON_CLIENTS))" -c conda-forge psycopg2 psycopg asyncpg sqlalchemy alembic django mypy

$(NODE_CLIENTS) $(NODE_APPS): %/node_modules: %/package-lock.json | debian-clients
	cd $(@D) && npm ci --no-audit --no-fund

$(GOLANGCI_LINT):
	GOBIN="$(abspath $(@D))" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(POSTGRES)/bin/pgbench:
	@command -v micromamba >/dev/null || { echo "Install micromamba, or set POSTGRES to an installation of PostgreSQL 18."; exit 1; }
	micromamba create -y -q -p "$(abspath $(POSTGRES))" -c conda-forge postgresql=18
