x-debian: &debian
  image: ${ANSIBLE_IMAGE:-twomachine-ansible:1}
  pull_policy: never

services:
  surface:
    <<: *debian

  # A login by key, and sudo with no password.
  web:
    <<: *debian
    x-twomachine: {role: engine, traits: [sudo]}

  # One password, which both the login and sudo ask for.
  db:
    <<: *debian
    x-twomachine: {role: engine, traits: [password-login, sudo-password]}

networks:
  default:
    internal: true
