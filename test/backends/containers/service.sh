# Apptainer and Podman, as root and without control groups, each with one image.

DEBIAN+=("${CONTAINERS[@]}")
CONDA_FORGE[apptainer]=apptainer

start() { start_containers; }
