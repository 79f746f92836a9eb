# OpenSSH's server.

DEBIAN+=("${SSH[@]}")

start() { start_sshd; }
