#!/usr/bin/env bash
# A one-node cluster, with its files in the working directory. This runs as the first process of new network, mount and
# PID namespaces, so everything ends with it. It ends when its input does.
set -euo pipefail
NODE_IP=10.88.0.1 SERVICE_IP=10.96.0.1

ip link set lo up
ip address add $SERVICE_IP/32 dev lo
# Without an address of its own a bridge takes one of its Pods', and each change cuts the other Pods off for half a minute.
ip link add cni0 address 02:00:0a:58:00:01 type bridge
ip address add $NODE_IP/24 dev cni0
ip link set cni0 up

# The kubelet and containerd have these paths built in.
mkdir -p lib log cni etc sysctl /run/containerd /run/netns
mount --bind lib /var/lib
mount --bind log /var/log
mount -t tmpfs none /run/containerd
mount -t tmpfs none /run/netns
# The kubelet writes these, and the host is to keep its own.
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_max{keys,bytes}; do
  cat "/proc/sys/$setting" >"sysctl/${setting##*/}"
  mount --bind "sysctl/${setting##*/}" "/proc/sys/$setting"
done
mount --make-rshared /

openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=cluster \
  -addext "subjectAltName=IP:127.0.0.1,IP:$SERVICE_IP" 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
cat >admin.yaml <<EOF
apiVersion: v1
kind: Config
clusters: [{ name: test, cluster: { server: "https://$SERVICE_IP", certificate-authority: $PWD/cert.pem } }]
users: [{ name: test, user: { token: "$token" } }]
contexts: [{ name: test, context: { cluster: test, user: test } }]
current-context: test
EOF

cat >cni/bridge.conflist <<EOF
{ "cniVersion": "1.0.0", "name": "pods", "plugins": [{ "type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
  "ipam": { "type": "host-local", "subnet": "10.88.0.0/24" } }] }
EOF
cat >containerd.toml <<EOF
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$SANDBOX_IMAGE"
  restrict_oom_score_adj = true
  disable_apparmor = true
  cni = { bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni" }
EOF
cat >kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: { anonymous: { enabled: false }, webhook: { enabled: false }, x509: { clientCAFile: $PWD/cert.pem } }
authorization: { mode: AlwaysAllow }
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
evictionHard: { memory.available: 1Mi }
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
nodeLeaseDurationSeconds: 10
resolvConf: ""
clusterDNS: [10.96.0.10]
volumePluginDir: /var/lib/kubelet/volume-plugins
EOF

launch() {
  "$@" >"log/$1.log" 2>&1 </dev/null &
  echo $! >"$1.pid"
}
launch containerd --config containerd.toml
launch etcd --data-dir lib/etcd --unsafe-no-fsync
# Watches expire every few seconds, so that every test sees them resume.
launch kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address $SERVICE_IP --secure-port 443 --advertise-address $NODE_IP \
  --service-cluster-ip-range $SERVICE_IP/24 --tls-cert-file cert.pem --tls-private-key-file key.pem \
  --kubelet-client-certificate cert.pem --kubelet-client-key key.pem --kubelet-preferred-address-types InternalIP \
  --service-account-issuer https://$SERVICE_IP --service-account-key-file key.pem --service-account-signing-key-file key.pem \
  --token-auth-file tokens.csv --authorization-mode RBAC --min-request-timeout 5

export KUBECONFIG=$PWD/admin.yaml
until_true() {
  for _ in {1..240}; do "$@" >/dev/null 2>&1 && return; sleep 0.5; done
  "$@"
}
until_true kubectl get --raw /readyz
launch kube-scheduler --kubeconfig admin.yaml --leader-elect=false --secure-port 0
launch kube-controller-manager --kubeconfig admin.yaml --leader-elect=false --secure-port 0 --root-ca-file cert.pem \
  --service-account-private-key-file key.pem --node-monitor-grace-period 20s --flex-volume-plugin-dir lib/flex
launch kubelet --config kubelet.yaml --kubeconfig admin.yaml --hostname-override node --node-ip $NODE_IP
until_true kubectl wait --for condition=Ready node/node --timeout 1s

echo ready
cat >/dev/null
# containerd leaves its parent group. One that is in use cannot be removed.
rmdir /sys/fs/cgroup/{,*/}k8s.io 2>/dev/null || true
