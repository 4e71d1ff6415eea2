#!/usr/bin/env bash
# Inside with_kernel.sh and with_nodes.sh: `login` serves two folders, and both nodes mount them.
# A client belongs to its network namespace, so each node has its own caches, at their defaults.
set -euo pipefail

modprobe --dirname /run --all nfsd nfsv3 nfsv4
mount -t tmpfs tmpfs /var/lib/nfs
mount -t nfsd nfsd /proc/fs/nfsd
mkdir /var/lib/nfs/v4recovery /mnt/{locks,nolock}
touch /var/lib/nfs/{etab,rmtab}
rpcbind
exportfs -o rw,sync,no_root_squash,no_subtree_check,fsid=0 10.0.0.0/24:/mnt
rpc.mountd 2> /dev/null # It reports that there is no IPv6.
rpc.nfsd --grace-time 10 --lease-time 30 4
for node in node1 node2; do
    on $node mount -t nfs -o vers=4.2 login:/locks /mnt/locks
    on $node mount -t nfs -o vers=3,nolock login:/mnt/nolock /mnt/nolock
done
SHARES="/mnt/locks /mnt/nolock" "$@"
