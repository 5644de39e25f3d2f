#!/usr/bin/env bash
# Run a command beside a real one-node SLURM, and wait for the jobs that it submits. The daemons live in network, mount
# and process namespaces of their own, on loopback, and end with it. Needs root, slurm-wlm, munge and iproute2.
#
#   one_node_slurm.sh STATE_DIR COMMAND...
set -euo pipefail
if [[ $$ != 1 ]]; then
    exec unshare --net --uts --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi
state=$1
shift

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, SLURM's address look-ups find nothing
mkdir -p "$state"/{controller,node}
mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge" --pid-file "$state/munge.pid" \
    --log-file "$state/munge.log" --seed-file "$state/munge.seed" 2>/dev/null

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$state/munge
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
ProctrackType=proctrack/linuxproc
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 State=UNKNOWN
PartitionName=all Nodes=localhost Default=YES State=UP
CONF
slurmctld
slurmd

"$@"
for _ in $(seq 600); do
    [[ -z $(squeue --noheader) ]] && exit 0
    sleep 1
done
squeue >&2
exit 1
