# For a repository of charts: copy to .gitlab-ci.yml.
# The embedded cluster needs user namespaces, so the runner must be privileged or allow them.
stages: [build, test, report]

default:
  image: golang:1.26

build-lifecycle:
  stage: build
  script:
    - CGO_ENABLED=0 GOBIN="$CI_PROJECT_DIR/.bin" go install github.com/lifecycle/lifecycle/cmd/lifecycle@latest
  artifacts:
    paths: [.bin/]
    expire_in: 1 day

uninstall:
  stage: test
  parallel:
    matrix:
      - KUBERNETES: ["1.33.4", "1.34.3"]
        SHARD: ["1", "2"]
  variables:
    XDG_CACHE_HOME: $CI_PROJECT_DIR/.cache
  cache:
    key: lifecycle-$KUBERNETES
    paths: [.cache/lifecycle/kubernetes/]
  script:
    - >-
      .bin/lifecycle run charts --cluster embedded --probes all --kubernetes-version "$KUBERNETES"
      --shard "$SHARD/2" --output "parts/$KUBERNETES-$SHARD"
  artifacts:
    when: always
    paths: [parts/]

report:
  stage: report
  when: always
  script:
    - .bin/lifecycle report parts/* --output lifecycle-report
  artifacts:
    when: always
    paths: [lifecycle-report/]
    reports:
      junit: lifecycle-report/report.xml
