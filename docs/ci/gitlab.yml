# Copy into .gitlab-ci.yml, and add a pipeline schedule. It takes the scenarios to be
# under e2e, a privileged runner with the volume /certs/client (as GitLab.com's are),
# and twomachine to be a tool of your module:
#   go get -tool github.com/twomachine/twomachine/cmd/twomachine
.twomachine:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
      when: always
  before_script:
    - go install github.com/twomachine/twomachine/cmd/twomachine

scenarios:
  extends: .twomachine
  stage: test
  parallel: 3
  services:
    - docker:dind
  variables:
    DOCKER_HOST: tcp://docker:2376
    DOCKER_TLS_CERTDIR: /certs
    DOCKER_TLS_VERIFY: "1"
    DOCKER_CERT_PATH: /certs/client
  script:
    - twomachine run e2e --strict --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --repeat 10 --report "parts/$CI_NODE_INDEX"
  artifacts:
    when: always
    paths: [parts]

report:
  extends: .twomachine
  stage: deploy
  script:
    - twomachine merge --report report parts/*
  artifacts:
    when: always
    paths: [report]
    reports:
      junit: report/junit.xml
