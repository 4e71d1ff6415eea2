#!/usr/bin/env bash
# Inside sites/with_nodes.sh: run a command beside a SLURM cluster that `login` controls.
set -euo pipefail

state=$NODES/slurm
mkdir -p "$state"/{etc,controller,node1,node2}
mount --bind "$state/etc" /etc/slurm

cat > /etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=login
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/%n
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/%n.pid
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/%n.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core,CR_LLN
SlurmdParameters=config_overrides
MpiDefault=none
MinJobAge=43200
MessageTimeout=60
KillWait=5
NodeName=node[1-2] CPUs=4 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES State=UP
CONF

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --log-file "$state/munge.log" --seed-file "$state/munge.seed"
slurmctld
for node in node1 node2; do
    on $node mount --bind "$state/etc" /etc/slurm
    on $node slurmd
done
for _ in $(seq 60); do
    if [ "$(sinfo --noheader --format '%D %T')" = "2 idle" ]; then
        exec "$@"
    fi
    sleep 1
done
cat "$state"/*.log >&2
exit 1
