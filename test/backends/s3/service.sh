# SeaweedFS as an S3 server that checks signatures, beside the Slurm of ../slurm.
source "$HERE/slurm/service.sh"
eval "start_slurm() $(declare -f start | tail -n +2)"

DEBIAN+=(curl)
CONDA_FORGE[seaweedfs]=seaweedfs

start() {
  export AWS_EC2_METADATA_DISABLED=true AWS_ACCESS_KEY_ID=throw-away-id AWS_SECRET_ACCESS_KEY=throw-away-secret \
    AWS_REGION=us-east-1 AWS_ENDPOINT_URL=http://127.0.0.1:8333 AWS_{CONFIG,SHARED_CREDENTIALS}_FILE=/dev/null \
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED=true
  unset AWS_CA_BUNDLE
  mkdir "$DIR/weed"
  cat >"$DIR/s3.json" <<END
{ "identities": [
  { "name": "portal", "actions": ["Admin", "Read", "Write", "List"],
    "credentials": [{ "accessKey": "$AWS_ACCESS_KEY_ID", "secretKey": "$AWS_SECRET_ACCESS_KEY" }] },
  { "name": "reader", "actions": ["Read", "List"],
    "credentials": [{ "accessKey": "throw-away-reader", "secretKey": "$AWS_SECRET_ACCESS_KEY" }] }
] }
END
  daemon weed "$TOOLS/seaweedfs/bin/weed" server -dir="$DIR/weed" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
    -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=100 -volume.preStopSeconds=0 \
    -filer.localSocket="$DIR/filer.socket" -s3 -s3.config="$DIR/s3.json" -s3.port.iceberg=0 -s3.localSocket="$DIR/s3.socket"
  start_slurm
  await curl -f $AWS_ENDPOINT_URL/healthz
}
