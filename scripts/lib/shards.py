"""More throwaway servers, on loopback, as postgres_fdw servers of the one that server.sh has started.

Their files lie beside its socket, so they go with its scratch directory.
"""
import os
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Iterator

from psql import Psql, literal

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


class Shard:
    def __init__(self, name: str, settings: list[str]) -> None:
        self.name = name
        self.port = free_port()
        self.password = secrets.token_hex(16)
        self._private = Path(os.environ["PGHOST"])
        self._run("initdb", "--username=postgres", "--auth-local=trust", "--auth-host=scram-sha-256",
                  "--encoding=UTF8", "--locale=C.UTF-8", "--lc-collate=C", "--no-sync")
        with open(self._private / name / "postgresql.conf", "a") as file:
            print(f"include '{self._private.parent}/acer.conf'", f"listen_addresses = '{LOOPBACK}'",
                  f"port = {self.port}", f"unix_socket_directories = '{self._private}'", "fsync = off",
                  *settings, sep="\n", file=file)

    def _run(self, *command: str) -> None:
        subprocess.run([*command, f"--pgdata={self.name}"], cwd=self._private, check=True,
                       stdout=subprocess.DEVNULL, user="postgres" if os.geteuid() == 0 else None,
                       env=os.environ | {"LC_ALL": "C.UTF-8", "HOME": str(self._private)})

    def start(self) -> None:
        self._run("pg_ctl", "start", f"--log={self.name}.log")

    def crash(self) -> None:
        self._run("pg_ctl", "stop", "--mode=immediate")

    def remove(self) -> None:
        self.crash()
        shutil.rmtree(self._private / self.name)

    def connect(self) -> Psql:
        return Psql(PGPORT=str(self.port))


@contextmanager
def shards_of(database: Psql, count: int, *settings: str) -> Iterator[list[Shard]]:
    """Servers named shard0 and so on, each with acer. Every role is mapped to their superuser."""
    with ExitStack() as stack:
        database.run("CREATE EXTENSION postgres_fdw")
        shards = [Shard(f"shard{number}", list(settings)) for number in range(count)]
        for shard in shards:
            shard.start()
            stack.callback(shard.remove)
            with shard.connect() as remote:
                remote.run(f"ALTER ROLE postgres PASSWORD {literal(shard.password)}")
                remote.run("CREATE EXTENSION acer")
            database.run(f"CREATE SERVER {shard.name} FOREIGN DATA WRAPPER postgres_fdw OPTIONS "
                         f"(host '{LOOPBACK}', port '{shard.port}', dbname 'postgres', batch_size '1000')")
            database.run(f"CREATE USER MAPPING FOR PUBLIC SERVER {shard.name} "
                         f"OPTIONS (user 'postgres', password {literal(shard.password)})")
        yield shards
        database.run("DROP EXTENSION postgres_fdw CASCADE")
