"""A throwaway Citus cluster, beside the server that server.sh has started. Its nodes talk over sockets."""
import os
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Iterator

from psql import literal
from shards import Shard


def is_installed() -> bool:
    directory = subprocess.run(["pg_config", "--sharedir"], check=True, stdout=subprocess.PIPE, text=True)
    return (Path(directory.stdout.strip()) / "extension" / "citus.control").exists()


@contextmanager
def citus_cluster(workers: int, *settings: str) -> Iterator[list[Shard]]:
    """The coordinator, and then the workers. None of them preloads acer."""
    host = literal(os.environ["PGHOST"])
    own = ["shared_preload_libraries = citus", f"citus.local_hostname = {host}",
           "citus.enable_statistics_collection = off", "timezone = UTC"]
    with ExitStack() as stack:
        nodes = [Shard(f"citus{number}", [*own, *settings]) for number in range(1 + workers)]
        for node in nodes:
            node.start()
            stack.callback(node.remove)
            with node.connect() as connection:
                connection.run("CREATE EXTENSION citus")
        with nodes[0].connect() as coordinator:
            coordinator.run(f"SELECT citus_set_coordinator_host({host}, {nodes[0].port})")
            for node in nodes[1:]:
                coordinator.run(f"SELECT citus_add_node({host}, {node.port})")
            coordinator.run("CREATE EXTENSION acer")
        yield nodes
