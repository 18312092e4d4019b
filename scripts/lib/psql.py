"""A connection to the server that the PG* variables name, through psql, so that no driver is needed."""
import os
import subprocess

END_OF_ANSWER = "-- end of answer:"


class SqlError(Exception):
    def __init__(self, sqlstate: str, text: str) -> None:
        super().__init__(f"{text} (SQLSTATE {sqlstate})")
        self.sqlstate = sqlstate


class ConnectionLost(Exception):
    pass


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Psql:
    def __init__(self, **environment: str) -> None:
        self.milliseconds = 0.0  # of the latest statement, by psql's clock
        self._process = subprocess.Popen(
            ["psql", "-XqAt", "--command=\\timing on", "--file=-"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8",
            env=os.environ | {"LC_ALL": "C.UTF-8", "PGOPTIONS": "-c client_min_messages=error"} | environment)

    def run(self, statement: str) -> list[str]:
        """Runs one statement, and returns its rows with | between their columns."""
        assert self._process.stdin and self._process.stdout
        try:
            print(f"{statement};\n\\echo {END_OF_ANSWER} :SQLSTATE", file=self._process.stdin, flush=True)
        except BrokenPipeError:
            pass  # psql's last words, read below, say why
        lines: list[str] = []
        for line in self._process.stdout:
            if line.startswith("Time: "):
                self.milliseconds = float(line.split()[1])
            elif not line.startswith(END_OF_ANSWER):
                lines.append(line.removesuffix("\n"))
            elif (sqlstate := line.split()[-1]) == "00000":
                return lines
            else:
                raise SqlError(sqlstate, "\n".join(lines))
        raise ConnectionLost("\n".join(lines))

    def value(self, statement: str) -> str:
        [row] = self.run(statement)
        return row

    def terminate(self) -> None:
        """Ends the connection. A thread that waits for an answer gets ConnectionLost."""
        self._process.terminate()

    def __enter__(self) -> "Psql":
        return self

    def __exit__(self, *exception: object) -> None:
        self.terminate()
        self._process.communicate()
