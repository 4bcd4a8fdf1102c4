import os

import psutil
import pytest

from gainwood.jobs import quota

VERSION_2 = {
    "proc/self/cgroup": "0::/pod/box\n",
    "sys/fs/cgroup/pod/cpu.max": "50000 100000\n",
    "sys/fs/cgroup/pod/memory.max": "2000000\n",
    "sys/fs/cgroup/pod/box/cpu.max": "max 100000\n",
    "sys/fs/cgroup/pod/box/memory.max": "1000000\n",
}
VERSION_1 = {
    "proc/self/cgroup": "4:cpu,cpuacct:/docker/box\n3:memory:/docker/box\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000\n",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000000\n",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_the_tightest_limit_of_the_container_counts(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)

    assert (quota.cpu_count(tmp_path), quota.memory_bytes(tmp_path)) == (1, 1_000_000)


def test_without_a_container_the_machine_counts(tmp_path):
    assert 1 <= quota.cpu_count(tmp_path) <= os.cpu_count()
    assert quota.memory_bytes(tmp_path) == psutil.virtual_memory().total
