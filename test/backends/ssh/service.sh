install() { install_sshd; }
start() { start_sshd; }
