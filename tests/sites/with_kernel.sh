#!/usr/bin/env bash
# Run a command under Debian's user-mode-linux: a real kernel, with NFS and SMB, that is an ordinary process.
# It has no network card, sees this machine's files read-only, and has a disk of its own at /mnt.
set -euo pipefail

if [ $$ != 1 ]; then
    KERNEL_STATE=$(mktemp -d)
    mkfs.ext4 -q "$KERNEL_STATE/disk" 1G > /dev/null
    printf '%s\n' "export PATH=${PATH@Q}" "cd ${PWD@Q}" "${*@Q}" > "$KERNEL_STATE/command"
    # The kernel signals its whole process group when it stops.
    unshare --pid --fork --kill-child setsid --wait linux.uml mem=3G quiet con=null con0=null,fd:1 \
        uml_dir="$KERNEL_STATE" ubd0="$KERNEL_STATE/disk" root=/dev/root rootfstype=hostfs ro \
        init="$(realpath "$0")" KERNEL_STATE="$KERNEL_STATE" < /dev/null > >(cat) &
    kernel=$!
    # It is ended from here, since it can spin for ever in its own shutdown.
    trap 'kill -KILL $kernel 2> /dev/null || true; rm -rf "$KERNEL_STATE"' EXIT
    disown $kernel
    while [ ! -s "$KERNEL_STATE/status" ] && kill -0 $kernel 2> /dev/null; do sleep 1; done
    exit "$(cat "$KERNEL_STATE/status")"
fi

export PATH=/usr/sbin:/usr/bin HOME=/run/home TMPDIR=/run/tmp LANG=C.UTF-8
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /run
mkdir -p /run/{home,tmp,state,lib} /dev/shm
mount -t tmpfs tmpfs /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
mount -t hostfs -o "$KERNEL_STATE" hostfs /run/state
mount /dev/ubda /mnt
ln -s /usr/lib/uml/modules /run/lib/modules
status=0
modprobe --dirname /run veth && bash /run/state/command || status=$?
sleep 1 # For the console.
echo $status > /run/state/status
sync
sleep infinity
