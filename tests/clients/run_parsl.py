#!/usr/bin/env python3
"""Parsl's SlurmProvider against the Slurm commands on PATH. Exits 0 only if every check holds.

The provider is the part of Parsl that speaks to Slurm. With no executor, no socket is opened.
"""
import os
import sys
import time
from pathlib import Path

from parsl.jobs.states import JobState
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider

PATIENCE = float(os.environ.get("DRIVER_TIMEOUT", "240"))


def reaches(provider, job, state):
    deadline = time.monotonic() + PATIENCE
    while (seen := provider.status([job])[0].state) != state:
        if time.monotonic() > deadline:
            sys.exit(f"FAIL job {job} is {seen}, not {state}")
        time.sleep(0.2)
    print("ok job", job, state, flush=True)


def main():
    provider = SlurmProvider(nodes_per_block=2, mem_per_node=1, launcher=SrunLauncher())
    provider.script_dir = os.getcwd()

    Path("task.sh").write_text("touch rank-$SLURM_PROCID-$SLURMD_NODENAME\n")
    job = provider.submit("sh task.sh", tasks_per_node=2)
    reaches(provider, job, JobState.COMPLETED)
    ranks = sorted(path.name for path in Path().glob("rank-*"))
    if ranks != ["rank-0-n1", "rank-1-n1", "rank-2-n2", "rank-3-n2"]:
        sys.exit(f"FAIL the ranks were {ranks}")

    reaches(provider, provider.submit("exit 3", tasks_per_node=1), JobState.FAILED)

    job = provider.submit("sleep 600", tasks_per_node=1)
    reaches(provider, job, JobState.RUNNING)
    if provider.cancel([job]) != [True]:
        sys.exit("FAIL scancel was refused")
    reaches(provider, job, JobState.CANCELLED)
    print("PASS parsl")


if __name__ == "__main__":
    main()
