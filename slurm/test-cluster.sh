#!/bin/bash
# A throwaway Slurm with two nodes of eight CPUs on this machine, for tests and for trying `hpcevo submit`.
#
#   eval "$(slurm/test-cluster.sh start /tmp/cluster)"    # sets PATH and SLURM_CONF for this shell
#   slurm/test-cluster.sh stop /tmp/cluster
#
# It needs root, and Debian's slurm-wlm, munge and iproute2. srun and MPI listen on every interface that they
# see, so the cluster has a network namespace of its own, with no route out. DIR/bin holds Slurm's commands,
# wrapped to enter that namespace, and `inside`, which runs any other command there.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

fail() {
    echo "test-cluster: $*" >&2
    exit 2
}

configure() {
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
# A requeued job waits for its credential to expire: two minutes, by default.
AuthInfo=socket=$dir/munge.sock,cred_expire=10
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/%n
TmpFS=$dir/%n
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/%n.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
ReturnToService=2
KillWait=10
MailProg=/bin/true
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=16821 CPUs=8
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=16822 CPUs=8
PartitionName=debug Nodes=ALL Default=YES State=UP
# Jobs in urgent preempt the others. Slurm requeues those in debug, but only warns those in scavenge.
PartitionName=scavenge Nodes=ALL State=UP PreemptMode=CANCEL GraceTime=60
PartitionName=urgent Nodes=ALL State=UP PriorityTier=2
END
}

# Runs in the new namespace, which lasts as long as the daemons do.
start_daemons() {
    # MPICH names its shared memory after the job's id, which another cluster on this machine uses too.
    mount -t tmpfs tmpfs /dev/shm
    ip link set lo up
    # Slurm resolves no address unless there is one besides 127.0.0.1, and Open MPI wants a real interface.
    ip address add 127.0.0.2/8 dev lo
    ip link add near type veth peer name far
    ip address add 192.0.2.1/24 dev near
    ip link set near up
    ip link set far up
    mungekey --create --keyfile "$dir/munge.key"
    munged --force --socket "$dir/munge.sock" --key-file "$dir/munge.key" --pid-file "$dir/munged.pid" \
        --log-file "$dir/munged.log" --seed-file "$dir/munged.seed"
    slurmctld -c
    slurmd -N n1
    slurmd -N n2
}

wrap_commands() {
    printf '#!/bin/sh\nexec %q --net=/proc/%d/ns/net "$@"\n' \
        "$(command -v nsenter)" "$(<"$dir/munged.pid")" >"$dir/bin/inside"
    for name in salloc sbatch scancel scontrol sinfo squeue srun; do
        printf '#!/bin/sh\nexec %q %q "$@"\n' "$dir/bin/inside" "$(command -v "$name")" >"$dir/bin/$name"
    done
    chmod +x "$dir"/bin/*
}

within() {
    local deadline=$((SECONDS + $1))
    until "${@:2}"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.1
    done
}

nodes_idle() { [[ $("$dir/bin/sinfo" -h -p debug -t idle -o %D) == 2 ]]; }
queue_empty() { [[ -z $("$dir/bin/squeue" -h) ]]; }
# A process id may have been reused since it was written down, so the process must also be this cluster's.
daemon_gone() { ! grep -qszxF "SLURM_CONF=$SLURM_CONF" "/proc/$1/environ"; }

start() {
    for program in slurmctld slurmd munged ip unshare nsenter; do
        command -v "$program" >/dev/null || fail "$program is not installed"
    done
    unshare --net --mount true 2>/dev/null || fail "it needs root, with the right to make network and mount namespaces"
    [[ $dir =~ ^[[:alnum:]/._-]{1,70}$ ]] || fail "$dir must be a short path of letters, digits and ._-"
    [[ ! -e $dir || -z $(ls -A "$dir") ]] || fail "$dir is not empty"
    install -d -m 755 "$dir" "$dir"/{bin,state,n1,n2}
    configure
    export -f start_daemons
    if ! { dir=$dir unshare --net --mount bash -ec start_daemons </dev/null &>"$dir/start.log" &&
        wrap_commands && within 60 nodes_idle; }; then
        tail -n 5 "$dir"/*.log >&2
        stop
        fail "Slurm did not start"
    fi
    echo "export SLURM_CONF=$SLURM_CONF PATH=$dir/bin:\$PATH"
}

stop() {
    grep -qsx "StateSaveLocation=$dir/state" "$SLURM_CONF" || fail "$dir holds no test cluster"
    if [[ -f $dir/slurmctld.pid ]] && ! daemon_gone "$(<"$dir/slurmctld.pid")"; then
        "$dir/bin/scancel" --user root && within 30 queue_empty || true
    fi
    for name in n1 n2 slurmctld munged; do
        pid=$(cat "$dir/$name.pid" 2>/dev/null) || continue
        daemon_gone "$pid" || { kill "$pid" && within 10 daemon_gone "$pid"; } || kill -9 "$pid" || true
    done
    rm -r "$dir"
}

[[ $# == 2 && $1 =~ ^(start|stop)$ ]] || fail "usage: $0 start|stop DIR"
dir=$(realpath -m "$2")
export SLURM_CONF=$dir/slurm.conf
"$1"
