#!/usr/bin/env bash
# Run a command, as root, on a host `login` that is wired to two others, node1 and node2.
# Each has its own name, network and mounts, and `on NODE COMMAND` runs a command there. None
# reaches a real network or changes the machine's mounts, and all their processes end with this one.
set -euo pipefail

if [ $$ != 1 ]; then
    exec unshare --net --uts --pid --mount-proc --fork --kill-child "$0" "$@"
fi

NODES=$(mktemp -d)
export NODES PATH="$(dirname "$(realpath "$0")"):$PATH"
trap 'rm -rf "$NODES"' EXIT
chmod 755 "$NODES"
printf '%s\n' "127.0.0.1 localhost" "10.0.0.1 login" "10.0.0.11 node1" "10.0.0.12 node2" \
    > "$NODES/hosts"
mount --bind "$NODES/hosts" /etc/hosts
hostname login
ip link set lo up
echo 1 > /proc/sys/net/ipv4/ip_forward

for number in 1 2; do
    node=node$number
    unshare --net --uts --mount --propagation slave \
        sh -c "hostname $node; echo \$\$ > '$NODES/$node'; exec sleep infinity" &
    until [ -s "$NODES/$node" ]; do sleep 0.1; done
    ip link add $node type veth peer name eth0 netns $!
    ip address add 10.0.0.1 peer 10.0.0.1$number dev $node
    ip link set $node up
    on $node ip -batch - <<COMMANDS
link set lo up
address add 10.0.0.1$number peer 10.0.0.1 dev eth0
link set eth0 up
route add default via 10.0.0.1
COMMANDS
done
"$@"
