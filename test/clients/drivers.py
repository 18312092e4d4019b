"""Writes a program for each driver, which connects as the PG* variables say, runs the manual's example, and
then makes some calls. For each it prints a line: the first column of its rows, or the SQLSTATE of its error.

An example is given `statement` and a connection, and leaves its result in `rows`.
"""
import itertools
import json
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from string import Template


@dataclass(frozen=True)
class Driver:
    name: str  # follows the language, where the manual's example opens
    file: str
    command: list[str]
    template: str
    placeholder: str  # may have {} for its number
    null: str
    date: Callable[[date], str]

    def literal(self, value):
        if isinstance(value, date):
            return self.date(value)
        return self.null if value is None else json.dumps(value)

    def call(self, sql, values):
        """`sql` has a ? for each value."""
        numbers = itertools.count(1)
        sql = re.sub(r"\?", lambda _: self.placeholder.format(next(numbers)), sql)
        return f"call({', '.join(map(self.literal, [sql, *values]))})"

    def program(self, example, statement, calls):
        return Template(self.template).substitute(
            statement=self.literal(statement), example=textwrap.indent(example, "    "),
            calls=", ".join(self.call(*call) for call in calls))


NODE_POSTGRES = Driver("node-postgres", "program.js", ["node"], """
const client = new (require("pg").Client)();
const show = (rows) => console.log(rows.map((row) => Object.values(row)[0]).join(","));
const call = (sql, ...values) => ({ text: sql, values });

async function main() {
    await client.connect();
    const statement = $statement;
$example
    show(rows);
    for (const query of [$calls]) {
        await client.query(query).then((result) => show(result.rows), (e) => console.log("error", e.code));
    }
    await client.end();
}

main();
""", placeholder="${}", null="null", date=lambda day: f'new Date("{day}")')

ASYNCPG = Driver("asyncpg", "program.py", ["/usr/bin/python3"], """
import asyncio, asyncpg, datetime, os

def show(rows):
    print(*(row[0] for row in rows), sep=",")

def call(*arguments):
    return arguments

async def main():
    connection = await asyncpg.connect(server_settings={"options": os.environ["PGOPTIONS"]})
    statement = $statement
$example
    show(rows)
    for arguments in [$calls]:
        try:
            show(await connection.fetch(*arguments))
        except asyncpg.PostgresError as error:
            print("error", error.sqlstate)
    await connection.close()

asyncio.run(main())
""", placeholder="${}", null="None", date=repr)

PSYCOPG = Driver("psycopg", "program.py", ["/usr/bin/python3"], """
import datetime, psycopg

def show(rows):
    print(*(row[0] for row in rows), sep=",")

def call(sql, *values):
    return sql, values

with psycopg.connect(autocommit=True) as connection:
    statement = $statement
$example
    show(rows)
    for sql, values in [$calls]:
        try:
            show(connection.execute(sql, values))
        except psycopg.Error as error:
            print("error", error.sqlstate)
""", placeholder="%s", null="None", date=repr)

# The driver reaches a Unix socket only through junixsocket.
JARS = ":".join(f"/usr/share/java/{name}.jar" for name in ("postgresql", "junixsocket-common"))
JDBC = Driver("jdbc", "Program.java", ["java", "-XX:TieredStopAtLevel=1", "-cp", JARS], """
import java.sql.*;
import java.util.Properties;
import java.util.StringJoiner;

class Program {
  static Connection connection;

  static String lineOf(ResultSet rows) throws SQLException {
    var line = new StringJoiner(",");
    while (rows.next()) line.add(rows.getString(1));
    return line.toString();
  }

  static String call(String sql, Object... values) {
    try (var prepared = connection.prepareStatement(sql)) {
      for (int i = 0; i < values.length; ++i) prepared.setObject(i + 1, values[i]);
      return lineOf(prepared.executeQuery());
    } catch (SQLException error) {
      return "error " + error.getSQLState();
    }
  }

  public static void main(String[] arguments) throws SQLException {
    var variables = System.getenv();
    String host = variables.getOrDefault("PGHOST", "/var/run/postgresql");
    String port = variables.getOrDefault("PGPORT", "5432");
    String user = variables.getOrDefault("PGUSER", System.getProperty("user.name"));
    var properties = new Properties();
    properties.put("user", user);
    properties.put("password", variables.getOrDefault("PGPASSWORD", ""));
    properties.put("options", variables.get("PGOPTIONS"));
    if (host.startsWith("/")) {
      properties.put("socketFactory", "org.newsclub.net.unix.AFUNIXSocketFactory$$FactoryArg");
      properties.put("socketFactoryArg", host + "/.s.PGSQL." + port);
      host = "localhost";
    }
    String database = variables.getOrDefault("PGDATABASE", user);
    connection = DriverManager.getConnection("jdbc:postgresql://" + host + ":" + port + "/" + database,
                                             properties);
    String statement = $statement;
$example
    System.out.println(lineOf(rows));
    for (String line : new String[] {$calls}) System.out.println(line);
    connection.close();
  }
}
""", placeholder="?", null="null", date=lambda day: f'java.sql.Date.valueOf("{day}")')
