# One set of build settings throughout, so that all but the race detector share Go's build cache.
export CGO_ENABLED := 0

VERSION    ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS  ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST_FLAGS ?= -trimpath
HELMS      ?= 3.18 3.19 4.2
FUZZTIME   ?= 1m
RUNS       ?= 200
TOOLS      ?= $(CURDIR)/.tools

STAMP   = -X github.com/lifecycle/lifecycle/internal/cli.version=$(VERSION)
# lint runs go vet. go test would analyse every dependency again, and once more for the race detector.
TEST    = go test -vet=off -timeout 25m $(TESTFLAGS)
TEST_KIND = go test -vet=off -timeout 50m -count 1 -p 1 -tags kind $(TESTFLAGS)
# The embedded cluster is a second process, whose reports nobody reads: a race must end it.
RACE    = CGO_ENABLED=1 GOFLAGS="$$GOFLAGS -race" GORACE=halt_on_error=1
CONDA   = micromamba create --yes --quiet --override-channels --channel conda-forge --prefix
DEMO    = bin/lifecycle run scenarios/cleanup-hook-cannot-wait --cluster embedded --pull never
QUICK_RUN = bin/lifecycle run scenarios/binding-names-default --scenario '*/fixed'
# These tags only add tests, so one pass with them all covers every file.
TAGS    = kind,tools,steady,argocd
SOURCES = $(wildcard bench cmd hack internal pkg scenarios test)
SCRIPTS = .ci/run $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' --exclude='*.go' --exclude='*.y*ml' $(SOURCES))
HELM_PROGRAMS = $(HELMS:%=$(TOOLS)/helm-%/bin/helm)

# The files with the build tag $(1), their packages, and a pattern for their tests.
files  = $(shell grep -rlE '^//go:build (.* )?$(1)( |$$)' --include='*_test.go' $(addprefix ./,$(SOURCES)))
tagged = $(sort $(dir $(call files,$(1))))
tests  = '^($(shell grep -oh '^func Test[A-Za-z]*' $(call files,$(1)) | cut -c6- | paste -sd'|' -))$$'

# The packages that start goroutines outside their tests.
CONCURRENT = $(shell go list $(sort $(dir $(shell \
	grep -rlE '^\s*go \w|\.(Go|TryGo|AfterFunc)\b' --include='*.go' --exclude='*_test.go' $(addprefix ./,$(SOURCES))))))

.PHONY: help build demo test test-race test-ci test-kind test-kind-ci test-parity test-engines test-steady test-argocd test-tools fuzz lint generate bench dist clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-12s %s\n", $$1, $$2}' Makefile

build: ## Build bin/lifecycle
	go build -ldflags '$(STAMP)' -o bin/lifecycle ./cmd/lifecycle

demo: build ## Show a bug and then its fix, on the embedded cluster
	$(DEMO) --scenario '*/bug'
	$(DEMO) --scenario '*/fixed'

test: ## Run the tests, on the embedded cluster
	LIFECYCLE_CLUSTER=embedded $(TEST) ./...

test-race: ## Run the same with the race detector, which needs a C compiler
	LIFECYCLE_CLUSTER=embedded $(RACE) $(TEST) ./...

test-ci: ## Run the same, with the race detector only on the packages that start goroutines
	LIFECYCLE_CLUSTER=embedded $(TEST) $(filter-out $(CONCURRENT),$(shell go list ./...))
	LIFECYCLE_CLUSTER=embedded $(RACE) $(TEST) $(CONCURRENT)

fuzz: ## Run each fuzzer for FUZZTIME
	grep -roE --include='*_test.go' '^func Fuzz\w+' $(SOURCES) | while IFS=': ' read -r file _ name; do \
		go test "./$${file%/*}" -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s || exit; \
	done

# With OFFLINE=1 these run as root and with no registry, on the engine that ENGINE names; see hack/offline/isolated.
ifeq ($(OFFLINE),1)
ISOLATED = hack/offline/isolated
test-kind test-parity: offline
else
test-parity: node-image
endif
test-kind: ## Run the tests that need kind; with OFFLINE=1, as root and with no registry
	$(ISOLATED) $(TEST_KIND) -run $(call tests,kind) $(call tagged,kind)

test-parity: ## Compare each bundled scenario's findings on kind and on embedded; takes OFFLINE=1
	$(ISOLATED) $(TEST_KIND) -v -run '^TestParity$$' ./scenarios

test-engines: ## Run test-parity on Docker and on Podman, offline
	$(MAKE) --no-print-directory test-parity OFFLINE=1 ENGINE=docker
	$(MAKE) --no-print-directory test-parity OFFLINE=1 ENGINE=podman

# A cluster's start is mostly waiting, so two engines share the time.
test-kind-ci: offline ## Run a sample of test-kind on Docker, and its tests of images on the other engines, offline
	$(MAKE) --no-print-directory --jobs 2 --output-sync=target sample-docker images-docker-containerd images-podman

.PHONY: sample-docker offline node-image
sample-docker:
	ENGINE=docker hack/offline/isolated $(TEST_KIND) -short -run 'TestCluster|TestNodeImage|TestCgroup|TestParity|TestKindClaims' $(call tagged,kind)

images-%:
	ENGINE=$* hack/offline/build-node-image
	ENGINE=$* hack/offline/isolated $(TEST_KIND) -run 'TestCluster/(resolver|image)|TestNodeImage|TestCgroup' ./internal/cluster/kind

# Gets all that the tests would download, while there is still a network.
# The run brings the embedded cluster's programs, for the comparison with kind.
offline: build
	hack/offline/build-node-image
	go mod download
	$(QUICK_RUN) --cluster embedded

# The scenarios run with --pull never, so another run must bring the stock image.
node-image: build
	$(QUICK_RUN) --cluster kind

test-steady: build ## Run the quickest ten scenarios RUNS times on busy cores, and compare their verdicts
	go test -vet=off -timeout 0 -count 1 -v -tags steady ./test/steady -runs $(RUNS) $(TESTFLAGS)

test-argocd: $(TOOLS)/argocd/bin/argocd $(TOOLS)/helm-3.19/bin/helm build ## Compare our Argo CD with the real one; as root, for a network namespace
	$(QUICK_RUN) --cluster embedded
	PATH="$(TOOLS)/argocd/bin:$(TOOLS)/helm-3.19/bin:$$PATH" unshare --net sh -c \
		'ip link set lo up && $(TEST) -count 1 -parallel 2 -tags argocd -run "^TestArgoCD" ./internal/run'

test-tools: $(HELM_PROGRAMS) $(TOOLS)/helmfile/bin/helmfile $(TOOLS)/flux/bin/flux ## Run the tests that need real Helm programs, helmfile, flux or Chromium
	PATH="$(TOOLS)/helmfile/bin:$(TOOLS)/helm-3.19/bin:$(TOOLS)/flux/bin:$$PATH" LIFECYCLE_CLUSTER=embedded LIFECYCLE_TEST_HELMS="$$(printf '%s\n' $(HELM_PROGRAMS) | paste -sd: -)" \
		$(TEST) -count 1 -tags tools -run '^TestTool' $(call tagged,tools)

lint: export PATH := $(TOOLS)/lint/bin:$(PATH)
lint: $(TOOLS)/lint/bin/golangci-lint ## Check the Go code, the scripts and the CI files
	go vet -tags $(TAGS) ./...
	golangci-lint run --build-tags $(TAGS) ./...
	$(MAKE) --no-print-directory lint-files

.PHONY: lint-files
lint-files: $(TOOLS)/lint/bin/golangci-lint
	$(TOOLS)/lint/bin/shellcheck $(SCRIPTS)
	$(TOOLS)/lint/bin/actionlint -shellcheck $(TOOLS)/lint/bin/shellcheck .github/workflows/*.yml docs/examples/github-*.yml
	$(TOOLS)/lint/bin/check-jsonschema --builtin-schema vendor.github-actions action.yml
	$(TOOLS)/lint/bin/check-jsonschema --builtin-schema vendor.gitlab-ci docs/examples/gitlab-ci.yml

generate: ## Rewrite the generated docs and schema
	go generate ./...
	go test ./internal/cli ./internal/plan/scenariofile ./test/released -run IsCurrent -update

bench: build ## Measure; see CONTRIBUTING.md
	bench/run

dist: ## Write archives and checksums to dist/, for PLATFORMS
	BUILD="go build $(DIST_FLAGS) -ldflags '-s -w $(STAMP)'" hack/dist '$(VERSION)' $(PLATFORMS)

clean: ## Remove what the other targets wrote
	rm -rf bin dist .tools

$(TOOLS)/lint/bin/golangci-lint:
	$(CONDA) $(TOOLS)/lint golangci-lint=2.12 actionlint=1.7 shellcheck=0.11 check-jsonschema

$(TOOLS)/argocd/bin/argocd:
	$(CONDA) $(TOOLS)/argocd argocd-cli=3.4.3 redis-server

$(TOOLS)/helmfile/bin/helmfile:
	$(CONDA) $(TOOLS)/helmfile helmfile=1.5

$(TOOLS)/flux/bin/flux:
	$(CONDA) $(TOOLS)/flux flux=2.8

$(TOOLS)/helm-%/bin/helm:
	$(CONDA) $(TOOLS)/helm-$* kubernetes-helm=$*
