#!/usr/bin/env bash
# Runs a command beside a Slurm cluster of one node, which belongs to this user and ends with the command.
set -euo pipefail
PATH=$PATH:/usr/sbin
host=$(hostname -s)
# Slurm listens on the address of the host's name.
if [[ $(getent ahostsv4 "$host") != 127.* ]]; then
    echo "$host is not a loopback address here, so the cluster would listen on the network." >&2
    exit 1
fi

folder=$(mktemp -d)
chmod 755 "$folder"
stop() {
    scancel --me 2>/dev/null || true
    jobs -p | xargs -r kill
    wait
    rm -rf "$folder"
}
export SLURM_CONF=$folder/slurm.conf LSI_TEST_CLUSTER=1
trap stop EXIT

port=$((20000 + RANDOM % 10000))
cat >"$SLURM_CONF" <<END
ClusterName=lsi
SlurmctldHost=$host($host)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder
SlurmdSpoolDir=$folder
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
NodeName=$host NodeAddr=$host CPUs=$(nproc) RealMemory=$(awk '/MemTotal/ { print int($2 / 1024) }' /proc/meminfo)
PartitionName=main Nodes=ALL Default=YES
END

mungekey --create --keyfile="$folder/munge.key"
munged --foreground --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
    --pid-file="$folder/munge.pid" --seed-file="$folder/munge.seed" &>"$folder/munged.log" &
until [[ -S $folder/munge.socket ]]; do
    kill -0 $!
    sleep 0.1
done
slurmctld -D &>"$folder/slurmctld.log" &
slurmd -D &>"$folder/slurmd.log" &
for _ in {1..300}; do
    if [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; then
        "$@"
        exit
    fi
    sleep 0.1
done
tail "$folder"/*.log >&2
exit 1
