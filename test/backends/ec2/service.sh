# moto, which speaks EC2's protocol and starts nothing. test/support/hypervisor.js plays the machines.

DEBIAN+=(curl "${OPEN_MPI[@]}" "${SSH[@]}")
DEBIAN+=(python3-{configobj,jinja2,jsonpatch,jsonschema,netifaces,oauthlib,requests,serial,yaml}) # for cloud-init
CONDA_FORGE[moto]='moto python=3.12'

# Installed, it would run at this host's next boot.
install() { unpack cloud-init cloud-init; }

start() {
  export MAPEK_TEST_CLOUD_INIT=$TOOLS/cloud-init/usr/lib/python3/dist-packages
  unset "${!AWS_@}"
  export AWS_EC2_METADATA_DISABLED=true AWS_ENDPOINT_URL=http://127.0.0.1:25001 AWS_REGION=eu-west-1 \
    AWS_ACCESS_KEY_ID=throw-away-id AWS_SECRET_ACCESS_KEY=throw-away-secret AWS_{CONFIG,SHARED_CREDENTIALS}_FILE=/dev/null
  daemon moto env MOTO_EC2_ENABLE_INSTANCE_TYPE_VALIDATION=true "$TOOLS/moto/bin/moto_server" --host 127.0.0.1 --port 25001
  await curl -f "$AWS_ENDPOINT_URL/moto-api/config"
}
