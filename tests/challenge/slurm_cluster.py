"""A real single-node Slurm, in namespaces of its own, so that it cannot be reached or linger."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from tests.support import skip_outside_ci

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
NodeName=localhost CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
"""

# The resolver ignores IPv4 unless there is some address besides 127.0.0.1.
START = """
set -e
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo
mungekey --create --keyfile munge.key
munged --force --key-file "$PWD/munge.key" --socket "$PWD/munge.socket" \
    --pid-file "$PWD/munge.pid" --log-file "$PWD/munge.log" --seed-file "$PWD/munge.seed"
slurmctld
slurmd
timeout 90 sh -c 'until sinfo --noheader --format=%T | grep -qx idle; do sleep 0.2; done'
echo ready
read -r until_input_closes
"""


@contextmanager
def single_node(folder):
    """Yield the words to put before a command to run it on the cluster."""
    if not (shutil.which("slurmctld") and shutil.which("munged") and os.geteuid() == 0):
        skip_outside_ci("A Slurm of the tests' own needs root, slurmctld, slurmd and munge")
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
    environment = ["env", f"SLURM_CONF={folder}/slurm.conf"]
    namespaces = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
    with subprocess.Popen(
        [*namespaces, *environment, "bash", "-c", START],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as cluster:
        assert cluster.stdout.readline() == "ready\n", f"Slurm did not start: see {folder}"
        yield ["nsenter", f"--target={cluster.pid}", "--net", "--uts", *environment]
