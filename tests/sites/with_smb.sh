#!/usr/bin/env bash
# Inside with_kernel.sh and with_nodes.sh: Samba on `login` serves a folder, and both nodes mount it.
set -euo pipefail

modprobe --dirname /run --all cifs nls_utf8 ccm cmac ctr ecb gcm ghash-generic hmac sha512_generic
mkdir -p /mnt/smb /run/samba
for folder in /var/{lib,cache,log}/samba; do mount -t tmpfs tmpfs $folder; done
mkdir /var/lib/samba/private
cat > /run/smb.conf <<CONF
[global]
guest account = root
map to guest = bad user
disable netbios = yes
load printers = no
[smb]
path = /mnt/smb
guest ok = yes
read only = no
CONF
smbd --configfile /run/smb.conf
until ss --listening --tcp --numeric | grep --quiet :445; do sleep 0.5; done
for node in node1 node2; do
    on $node mount -t cifs -o guest,mfsymlinks,nosharesock //login/smb /mnt/smb
done
SHARES=/mnt/smb "$@"
