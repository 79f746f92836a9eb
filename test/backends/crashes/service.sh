# Controllers are killed here, and a disk fills up. The only service is that disk.
start() {
  export MAPEK_TEST_SMALL_DISK=$DIR/disk
  mkdir "$MAPEK_TEST_SMALL_DISK"
  mount -t tmpfs -o size=4m tmpfs "$MAPEK_TEST_SMALL_DISK"
}
