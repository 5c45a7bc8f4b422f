"""Running a job alone, on ranks that are started here, or as one rank of a cluster."""

from collections.abc import Callable
from typing import TypeVar

from tf_curiosity.config.cluster import Cluster, from_tf_config
from tf_curiosity.config.slurm import from_slurm, slurm_tasks
from tf_curiosity.config.training import TrainSettings
from tf_curiosity.errors import UserError
from tf_curiosity.process.machine import start_tensorflow
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import say, warn
from tf_curiosity.training.distributed.local_ranks import on_local_ranks

T = TypeVar("T")

_OPEN_PORTS = (
    "TensorFlow opens a port for each rank of this cluster, on every interface and with no "
    "authentication; keep its machines on a private network."
)


def on_ranks(settings: TrainSettings, run: RunFolder, job: Callable[[], T]) -> T:
    """Gives what the job gives in this process, or else in the chief."""
    if cluster := cluster_to_join(settings):
        return _in_cluster(cluster, settings, job)
    return on_local_ranks(settings, run, job) if settings.num_ranks > 1 else job()


def cluster_to_join(settings: TrainSettings) -> Cluster | None:
    """Only one that the user has named, since joining it opens ports."""
    if settings.cluster:
        return _slurms(settings)
    if settings.num_ranks == 1:
        return None
    cluster = from_tf_config()
    size = len(cluster.addresses) if cluster else slurm_tasks()
    if size > 1 and not settings.scales:
        warn(f"this algorithm uses one device, so each of these {size} processes trains alone.")
        return None
    if cluster and settings.num_ranks not in (0, size):
        raise UserError(f"the cluster has {size} ranks; give --num_ranks={size}, or 1 to leave it.")
    if not cluster and size > 1 and not settings.num_ranks:
        raise UserError(
            f"`srun` has started {size} tasks; give --cluster=slurm to train one agent on them "
            "all, through open ports, or --num_ranks=1 (or more) for a separate run in each."
        )
    return cluster


def _slurms(settings: TrainSettings) -> Cluster | None:
    if not settings.scales:
        raise UserError(
            "--cluster=slurm, but this algorithm uses one device; leave it out, or train rnd, one "
            "of its forks, curiosity or ppo2."
        )
    cluster = from_slurm()
    if settings.num_ranks not in (0, size := len(cluster.addresses)):
        raise UserError(
            f"--cluster=slurm makes one rank of each task, {size} in all, but --num_ranks is "
            f"{settings.num_ranks}; give --num_ranks={size}, or leave out --cluster."
        )
    return cluster if size > 1 else None


def _in_cluster(cluster: Cluster, settings: TrainSettings, job: Callable[[], T]) -> T:
    if not cluster.rank:
        warn(_OPEN_PORTS)
        say(f"Waiting for {len(cluster.addresses)} ranks")
    start_tensorflow(settings.device, settings.deterministic, cluster.place_on_host)
    from tf_curiosity.training.distributed.cluster import StrategyRanks

    with StrategyRanks(cluster).joined():
        return job()
