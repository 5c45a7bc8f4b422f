"""Where the ranks of a cluster are, and how TF_CONFIG tells it."""

import dataclasses
import json
import os

from tf_curiosity.errors import UserError

MAX_RANKS = 1024
RANKS_HELP = (
    "Processes to start here, each with its own environments and GPU. With 0, any cluster in "
    "TF_CONFIG is joined; 1 trains alone even there."
)
CLUSTERS = ("slurm",)
CLUSTER_HELP = "Join the tasks of this `srun`, through open ports. A run does not remember it."
_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'


@dataclasses.dataclass(frozen=True)
class Cluster:
    addresses: list[str]  # as host:port
    index: int  # of this process's address
    rank: int  # of this process; the chief's is 0

    @property
    def place_on_host(self) -> int:
        hosts = [address.rpartition(":")[0] for address in self.addresses]
        return hosts[: self.index].count(hosts[self.index])


def from_tf_config() -> Cluster | None:
    if not (text := os.environ.get("TF_CONFIG", "").strip()):
        return None
    try:
        config = json.loads(text)
        if not (jobs := config.get("cluster")):
            return None
        chiefs, task = jobs.get("chief", []), config["task"]
        addresses = [*chiefs, *jobs.get("worker", [])]
        index = {"chief": 0, "worker": len(chiefs)}[task["type"]] + int(task["index"])
        ports = [int(address.rpartition(":")[2]) for address in addresses]
        if jobs.keys() <= {"chief", "worker"} and 0 <= index < len(set(addresses)) == len(ports):
            return Cluster(addresses, index, index) if len(addresses) > 1 else None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        pass
    raise UserError(
        f"TF_CONFIG is no cluster of workers with this one in it; write it like {_EXAMPLE}"
    )
