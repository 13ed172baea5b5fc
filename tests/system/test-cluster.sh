#!/bin/bash
# A disposable, real Slurm site for tests. Needs root (CAP_SYS_ADMIN), and Debian 12 with its Slurm 22.05, or else in
# SLURM_TEST_ROOT a root file system with a newer one, as scripts/test-newer-slurm makes.
#
#   apt-get install --no-install-recommends slurmctld slurmd slurmdbd slurm-client \
#       slurm-wlm-mysql-plugin slurm-wlm-hdf5-plugin munge mariadb-server iproute2 util-linux
#
#   test-cluster.sh start DIR          create the site in DIR, or restart it with its history
#   eval "$(test-cluster.sh env DIR)"  put wrappers for sacct, scancel, sbatch, ... on PATH
#   test-cluster.sh stop DIR           stop everything; DIR is kept
#
#   SLURM_TEST_USER=alice sbatch --wrap 'sleep 5'   act as an ordinary user (default: root)
#   in-cluster CMD ARGS...                          run any program inside the site
#   in-cluster mariadb slurm_acct_db                SQL shell on the accounting database
#
# To make a running job look two hours old, subtract 7200 from time_submit, time_eligible and
# time_start in its row of alpha_job_table. sacct shows the new age, also after scancel.
#
# Everything runs in private network (loopback only), mount, PID, IPC and UTS namespaces, so
# several sites can run side by side. The host's users, /etc and cgroups stay as they are.
# Inside, DIR appears as /run/slurm-test; the rest of the host's /run is hidden.
#
#   cluster alpha  node[01-02]  8 CPUs, 16000M                   partitions cpu (default), long, closed
#                  gpu01        8 CPUs, 32000M, gpu:a100:4       partition gpu
#                  gpu02        8 CPUs, 32000M, gpu:a100:2,gpu:v100:2
#                  smt01        4 cores of 2 threads, 16000M     partition smt
#   cluster beta   b01          8 CPUs, 16000M                   partition cpu (sbatch -M beta); gathers no usage
#   users          alice, bob (account physics); carol, dave (account chem)
#   QOS            normal preempts scavenger (requeue) and spot (cancel)
#
# CPUs, memory and GPUs are declared, not enforced: no job ends in OUT_OF_MEMORY, and GPUs report no use.
# Read on the first start only: SLURM_TEST_CONF and SLURM_TEST_DBD_CONF, extra lines for
# slurm.conf (both clusters) and slurmdbd.conf.
set -euo pipefail

SELF=$(readlink -f "$0")
SITE=/run/slurm-test
USERS=(alice bob carol dave)
ALPHA_NODES=(node01 node02 gpu01 gpu02 smt01)
CLIENTS=(sacct sacctmgr salloc sbatch scancel scontrol scrontab sdiag sh5util sinfo sprio squeue sreport srun sshare sstat)
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

die() { echo "test-cluster: $*" >&2; exit 1; }

# await SECONDS CMD...: retry until CMD succeeds.
await() {
    local deadline=$((SECONDS + $1)); shift
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || return 1
        sleep 0.2
    done
}

# init.pid holds the pid and its start time, so a recycled pid is never signalled.
running() {
    local pid born stat
    [[ -s $DIR/init.pid ]] && read -r pid born <"$DIR/init.pid" &&
        read -ra stat 2>/dev/null <"/proc/$pid/stat" && [[ ${stat[21]} == "$born" && ${stat[2]} != Z ]]
}
stopped() { ! running; }
init_pid() { cut -d' ' -f1 "$DIR/init.pid"; }

common_conf() { # CLUSTER PORT
    cat <<CONF
ClusterName=$1
SlurmctldHost=head(127.0.0.1)
SlurmctldPort=$2
SlurmUser=slurm
StateSaveLocation=$SITE/state/$1
SlurmdSpoolDir=$SITE/spool/%n
SlurmctldPidFile=/run/pid/slurmctld-$1.pid
SlurmdPidFile=/run/pid/slurmd-%n.pid
SlurmctldLogFile=$SITE/log/slurmctld-$1.log
SlurmdLogFile=$SITE/log/slurmd-%n.log
SlurmdParameters=config_overrides
MailProg=$SITE/sluice-mailprog
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
ReturnToService=2
KillWait=2
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
SchedulerParameters=sched_interval=2,bf_interval=2,batch_sched_delay=0
GresTypes=gpu
PreemptType=preempt/qos
PreemptMode=REQUEUE
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStorageEnforce=associations,qos
AccountingStorageTRES=gres/gpu,gres/gpu:a100
AccountingStoreFlags=job_comment,job_script
ScronParameters=enable
AcctGatherProfileType=acct_gather_profile/hdf5
JobCompType=jobcomp/filetxt
JobCompLoc=$SITE/log/jobcomp-$1.txt
${SLURM_TEST_CONF:-}
CONF
}

create_site() {
    local cluster gpu user uid=61001 shape='NodeAddr=127.0.0.1 Sockets=1 CoresPerSocket=8 ThreadsPerCore=1'
    mkdir -p "$DIR"/{etc/{alpha,beta},state/{alpha,beta},spool/{node0{1,2},gpu0{1,2},smt01,b01},log,db,munge,profile,archive,dev,home}
    chmod 755 "$DIR"
    ln -s /bin/true "$DIR/hook" # for a Prolog or Epilog, which must exist when slurmd starts
    ln -s /bin/true "$DIR/sluice-mailprog" # until a test puts sluice there
    for gpu in {0..3}; do ln -s /dev/null "$DIR/dev/nvidia$gpu"; done # gres.conf wants character devices

    { common_conf alpha 6817; cat <<CONF; } >"$DIR/etc/alpha/slurm.conf"
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=2
NodeName=node[01-02] Port=[7001-7002] $shape RealMemory=16000
NodeName=gpu01 Port=7003 $shape RealMemory=32000 Gres=gpu:a100:4
NodeName=gpu02 Port=7004 $shape RealMemory=32000 Gres=gpu:a100:2,gpu:v100:2
NodeName=smt01 Port=7005 NodeAddr=127.0.0.1 Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=16000
PartitionName=cpu Nodes=node[01-02] MaxTime=2-00:00:00 Default=YES
PartitionName=long Nodes=node[01-02] MaxTime=UNLIMITED
PartitionName=closed Nodes=node[01-02] MaxTime=01:00:00 State=DOWN
PartitionName=gpu Nodes=gpu[01-02] MaxTime=1-00:00:00
PartitionName=smt Nodes=smt01 MaxTime=1-00:00:00
CONF
    { common_conf beta 6827; cat <<CONF; } >"$DIR/etc/beta/slurm.conf"
NodeName=b01 Port=7101 $shape RealMemory=16000
PartitionName=cpu Nodes=b01 MaxTime=1-00:00:00 Default=YES
CONF
    cat >"$DIR/etc/alpha/gres.conf" <<CONF
NodeName=gpu01 Name=gpu Type=a100 File=$SITE/dev/nvidia[0-3]
NodeName=gpu02 Name=gpu Type=a100 File=$SITE/dev/nvidia[0-1]
NodeName=gpu02 Name=gpu Type=v100 File=$SITE/dev/nvidia[2-3]
CONF
    for cluster in alpha beta; do
        echo "ProfileHDF5Dir=$SITE/profile" >"$DIR/etc/$cluster/acct_gather.conf"
        # slurmd loads a cgroup plugin even if nothing uses it; the v2 one would call systemd.
        echo "CgroupPlugin=cgroup/v1" >"$DIR/etc/$cluster/cgroup.conf"
    done
    cat >"$DIR/etc/alpha/slurmdbd.conf" <<CONF
DbdHost=localhost
SlurmUser=slurm
PidFile=/run/pid/slurmdbd.pid
LogFile=$SITE/log/slurmdbd.log
ArchiveDir=$SITE/archive
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=slurm
${SLURM_TEST_DBD_CONF:-}
CONF
    chmod 600 "$DIR/etc/alpha/slurmdbd.conf"

    echo "127.0.0.1 localhost head ${ALPHA_NODES[*]} b01" >"$DIR/etc/hosts"
    local names; names=$(IFS='|'; echo "${USERS[*]}")
    grep -Ev "^($names):" /etc/passwd >"$DIR/etc/passwd"
    grep -Ev "^($names):" /etc/group >"$DIR/etc/group"
    # With no shadow entry to look for, su works, which Slurm needs for the jobs of scrontab.
    for user in "${USERS[@]}"; do
        echo "$user:*:$uid:$uid::$SITE/home/$user:/bin/bash" >>"$DIR/etc/passwd"
        echo "$user:x:$uid:" >>"$DIR/etc/group"
        install -d -o $uid -g $uid "$DIR/home/$user"
        uid=$((uid + 1))
    done

    mungekey --create --keyfile="$DIR/munge/munge.key"
    chown -R munge: "$DIR/munge"
    chown mysql: "$DIR/db"
    chown -R slurm: "$DIR"/{state,log,archive,profile,etc/alpha/slurmdbd.conf}
}

write_wrappers() {
    mkdir -p "$DIR/bin"
    local client
    cat >"$DIR/bin/in-cluster" <<'WRAPPER'
#!/bin/bash
here=$(readlink -f "$0"); name=${0##*/}
[[ $name == in-cluster ]] || set -- "/usr/bin/$name" "$@"
if [[ -z ${SLURM_TEST_INSIDE:-} ]]; then
    read -r pid born 2>/dev/null <"${here%/bin/*}/init.pid" && read -ra stat 2>/dev/null <"/proc/$pid/stat"
    [[ -n ${born:-} && ${stat[21]:-} == "$born" ]] || { echo "$name: the test site is not running" >&2; exit 1; }
    enter=(nsenter --target "$pid" --net --mount --pid --ipc --uts)
    # A site in another root does not see the caller's folder.
    [[ -d /proc/$pid/root$PWD ]] || cd /
fi
user=${SLURM_TEST_USER:-root}; unset SLURM_TEST_USER
export SLURM_TEST_INSIDE=1
if [[ $user == root ]]; then
    exec "${enter[@]}" env --chdir="$PWD" "$@"
fi
home=/run/slurm-test/home/$user
exec "${enter[@]}" setpriv --reuid "$user" --regid "$user" --init-groups \
    env --chdir="$home" HOME="$home" USER="$user" LOGNAME="$user" PATH=/usr/bin:/bin "$@"
WRAPPER
    chmod 755 "$DIR/bin/in-cluster"
    for client in "${CLIENTS[@]}"; do ln -sf in-cluster "$DIR/bin/$client"; done
}

nodes_up() { [[ $(sinfo -M "$1" -h -N -p "$2" -t idle,mix,alloc -r -o %N | grep -vc ^CLUSTER) == "$3" ]]; }

# PID 1 of the namespaces. When it exits, the kernel ends whatever is left inside.
site_init() {
    local stat node fresh=
    read -ra stat </proc/self/stat # the host's /proc is still mounted, so this is the outer pid
    echo "${stat[0]} ${stat[21]}" >"$DIR/init.pid"
    trap 'exit 0' TERM
    mount -t proc proc /proc
    hostname head
    ip link set lo up
    # Slurm resolves with AI_ADDRCONFIG, which fails while 127.0.0.1 is the only IPv4 address.
    ip address add 127.0.0.2/8 dev lo
    cd "$DIR"
    mount -t tmpfs -o mode=755 tmpfs /run
    mkdir $SITE
    mount --no-canonicalize --bind . $SITE
    cd $SITE
    mount --bind etc/passwd /etc/passwd
    mount --bind etc/group /etc/group
    mount --bind etc/hosts /etc/hosts
    mount --bind etc/alpha /etc/slurm
    install -d -o munge -g munge /run/munge
    install -d -o mysql -g mysql /run/mysqld /run/mysqld/tmp
    install -d -o slurm -g slurm /run/pid

    setpriv --reuid munge --regid munge --clear-groups munged --key-file=$SITE/munge/munge.key \
        --log-file=$SITE/munge/munged.log --seed-file=$SITE/munge/seed --pid-file=/run/munge/munged.pid

    local db=(--no-defaults --user=mysql "--datadir=$SITE/db" --tmpdir=/run/mysqld/tmp
        --character-set-server=utf8mb4 --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0)
    [[ -d db/mysql ]] || { fresh=1; mariadb-install-db "${db[@]}" --skip-test-db; }
    mariadbd "${db[@]}" --skip-networking --socket=/run/mysqld/mysqld.sock --pid-file=/run/mysqld/mysqld.pid &
    await 60 mariadb -e 'select 1' || die "MariaDB did not start"
    [[ -z $fresh ]] || mariadb -e "create user slurm@localhost; grant all on slurm_acct_db.* to slurm@localhost"

    slurmdbd
    await 60 sacctmgr -n list cluster || die "slurmdbd did not start"
    if [[ $fresh ]]; then
        sacctmgr -i add qos scavenger PreemptMode=requeue
        sacctmgr -i add qos spot PreemptMode=cancel
        sacctmgr -i modify qos normal set Preempt=scavenger,spot
        sacctmgr -i add cluster alpha beta QOS=normal,scavenger,spot DefaultQOS=normal
        sacctmgr -i add account physics,chem
        sacctmgr -i add user alice,bob Account=physics
        sacctmgr -i add user carol,dave Account=chem
    fi

    slurmctld
    await 60 sinfo || die "slurmctld did not start"
    SLURM_CONF=$SITE/etc/beta/slurm.conf slurmctld
    for node in "${ALPHA_NODES[@]}"; do slurmd -N "$node"; done
    SLURM_CONF=$SITE/etc/beta/slurm.conf slurmd -N b01
    { await 60 nodes_up alpha cpu,gpu,smt 5 && await 60 nodes_up beta cpu 1; } || die "the nodes did not register"
    touch ready
    while :; do sleep 3600 & wait $! || true; done
}

# Runs inside: stop the daemons in dependency order, so the database shuts down cleanly.
site_halt() {
    local group file pid pids
    for group in '/run/pid/slurmd-*.pid /run/pid/slurmctld-*.pid' /run/pid/slurmdbd.pid \
        '/run/mysqld/mysqld.pid /run/munge/munged.pid'; do
        pids=()
        for file in $group; do
            [[ -s $file ]] && pid=$(<"$file") && kill "$pid" 2>/dev/null && pids+=("$pid")
        done
        for pid in "${pids[@]}"; do await 15 test ! -e "/proc/$pid" || true; done
    done
}

settled() { [[ -e $DIR/ready ]] || { [[ -s $DIR/init.pid ]] && stopped; }; }

# pivot_root rather than chroot, so that the wrappers, which enter the site's namespaces, land in that root too.
start_in_root() {
    mkdir -p "$DIR"
    # shellcheck disable=SC2016
    exec unshare --mount --propagation private env -u SLURM_TEST_ROOT bash -euc '
        root=$1 dir=$2 self=$3
        mount --bind "$root" "$root"
        mount --bind "$dir" "$root/srv"
        mount --bind "${self%/*}" "$root/mnt"
        mount --rbind /dev "$root/dev"
        mount -t proc proc "$root/proc"
        mount -t sysfs -o ro sysfs "$root/sys"
        cd "$root"
        pivot_root . media
        cd /
        umount -l /media
        exec "/mnt/${self##*/}" start /srv' bash "$(readlink -e "$SLURM_TEST_ROOT")" "$DIR" "$SELF"
}

start() {
    local tool
    [[ -z ${SLURM_TEST_ROOT:-} ]] || start_in_root
    for tool in munged mariadbd slurmdbd slurmctld slurmd sacct ip unshare nsenter setpriv; do
        command -v $tool >/dev/null || die "$tool is missing; the package list is at the top of $SELF"
    done
    unshare --net --mount --pid --fork true || die "cannot create namespaces; CAP_SYS_ADMIN is needed"
    stopped || die "already running in $DIR"
    umask 022
    if [[ ! -e $DIR/etc/alpha/slurm.conf ]]; then
        [[ ! -e $DIR || -z $(ls -A "$DIR") ]] || die "$DIR is neither empty nor a test site"
        create_site
    fi
    write_wrappers
    rm -f "$DIR/ready" "$DIR/init.pid"
    env -i PATH=$PATH setsid --fork unshare --net --mount --pid --ipc --uts --fork \
        bash "$SELF" _init "$DIR" </dev/null >"$DIR/start.log" 2>&1
    await 240 settled || true
    if [[ ! -e $DIR/ready ]]; then
        stop
        tail "$DIR/start.log" >&2
        die "start failed; see $DIR/start.log and $DIR/log"
    fi
}

stop() {
    if running; then
        nsenter --target "$(init_pid)" --net --mount --pid bash -s _halt / <"$SELF" || true
        kill "$(init_pid)"
        await 10 stopped || { kill -KILL "$(init_pid)"; await 10 stopped; } || die "pid $(init_pid) did not exit"
    fi
    rm -f "$DIR/ready" "$DIR/init.pid"
}

[[ $# == 2 ]] || die "usage: ${0##*/} start|env|stop DIR"
((EUID == 0)) || die "must run as root"
DIR=$(readlink -m "$2")
case $1 in
start) start ;;
stop) stop ;;
env) running || die "not running in $DIR"; printf "export PATH=%q:\"\$PATH\"\n" "$DIR/bin" ;;
_init) site_init ;;
_halt) site_halt ;;
*) die "usage: ${0##*/} start|env|stop DIR" ;;
esac
