# A real control plane with no nodes. kubelet.js plays them.

DEBIAN+=(curl openssl busybox-static "${OPEN_MPI[@]}" "${SSH[@]}")
CONDA_FORGE[kubernetes]='kubernetes-server etcd'

start() {
  local bin=$TOOLS/kubernetes/bin api=https://127.0.0.1:26443 name
  # One key serves the API server, the kubelet and the service accounts.
  openssl req -x509 -newkey rsa:2048 -noenc -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
    -keyout "$DIR/key.pem" -out "$DIR/certificate.pem" 2>/dev/null
  printf '%s\n' admin-secret-token,admin,1,system:masters portal-secret-token,portal,2 stranger-secret-token,stranger,3 >"$DIR/users"

  export KUBECONFIG=$DIR/kubeconfig
  {
    echo "current-context: admin"
    echo "clusters: [{ name: test, cluster: { server: '$api', certificate-authority: $DIR/certificate.pem } }]"
    echo 'users:'
    for name in admin portal stranger; do echo "- { name: $name, user: { token: $name-secret-token } }"; done
    echo 'contexts:'
    for name in admin portal stranger; do echo "- { name: $name, context: { cluster: test, user: $name, namespace: jobs } }"; done
  } >"$KUBECONFIG"

  daemon etcd "$bin/etcd" --data-dir "$DIR/etcd" --unsafe-no-fsync
  # With the translation off, an exec reaches the kubelet as the WebSocket that the client opened, not as SPDY.
  daemon api "$bin/kube-apiserver" --etcd-servers http://127.0.0.1:2379 --watch-cache=false \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port 26443 --endpoint-reconciler-type none \
    --tls-cert-file "$DIR/certificate.pem" --tls-private-key-file "$DIR/key.pem" \
    --token-auth-file "$DIR/users" --authorization-mode RBAC --service-account-issuer $api \
    --service-account-{,signing-}key-file="$DIR/key.pem" \
    --disable-admission-plugins TaintNodesByCondition --kubelet-preferred-address-types InternalIP \
    --feature-gates TranslateStreamCloseWebsocketRequests=false
  await curl -f --cacert "$DIR/certificate.pem" $api/readyz

  local client=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 --kube-api-qps 200 --kube-api-burst 200)
  daemon controllers "$bin/kube-controller-manager" "${client[@]}" --controllers job,garbagecollector,resourcequota,serviceaccount
  daemon scheduler "$bin/kube-scheduler" "${client[@]}"
}
