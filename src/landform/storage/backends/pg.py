"""The `pg` backend: a row for each workspace, under an advisory lock that lasts as long as the connection."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Final

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from landform.context import Context
from landform.diagnostics import ConfigError, ExternalError, LockError
from landform.state.model import Snapshot
from landform.storage.backends.base import Arguments, Backend, LockedError, LockInfo, random_id
from landform.storage.codec import StateCodec

_VARIABLES: Final = {
    "host": "PGHOST",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "user": "PGUSER",
    "password": "PGPASSWORD",
    "passfile": "PGPASSFILE",
    "options": "PGOPTIONS",
    "sslmode": "PGSSLMODE",
    "sslcert": "PGSSLCERT",
    "sslkey": "PGSSLKEY",
    "sslrootcert": "PGSSLROOTCERT",
    "connect_timeout": "PGCONNECT_TIMEOUT",
}
# The peers' driver insists on TLS unless told otherwise, and libpq would quietly do without.
_DEFAULTS: Final = {"host": "localhost", "sslmode": "require", "connect_timeout": "30"}
_CREATION: Final = {
    "schema": ["CREATE SCHEMA IF NOT EXISTS {schema}"],
    "table": [
        "CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint",
        "CREATE TABLE IF NOT EXISTS {table} "
        "(id bigint NOT NULL DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY, name text UNIQUE, data text)",
    ],
    "index": ["CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {table} (name)"],
}
_TERRAFORM_CREATION_LOCK: Final = -1
_CREATION_ATTEMPTS: Final = 10


class PgBackend(Backend):
    def __init__(self, context: Context, arguments: Arguments, workspace: str, codec: StateCodec) -> None:
        self._codec = codec

        def setting(name: str, default: str = "") -> str:
            return str(arguments.get(name, context.env.get(f"PG_{name.upper()}")) or default)

        self._workspace = workspace
        self._parameters = parameters = _parameters(context.env, setting("conn_str"))
        schema, table = setting("schema_name", "terraform_remote_state"), setting("table_name", "states")
        self._schema = schema
        self._names = {
            "schema": sql.Identifier(schema),
            "table": sql.Identifier(schema, table),
            "index": sql.Identifier(setting("index_name", "states_by_name")),
        }
        self._creates = [
            part for part in _CREATION if setting(f"skip_{part}_creation").lower() not in ("1", "t", "true")
        ]
        self._creation_locks = (_TERRAFORM_CREATION_LOCK, -_fnv1(f"{schema}\0{table}".encode()))
        server = f"{parameters['host']}:{parameters.get('port', 5432)}"
        database = parameters.get("dbname") or parameters.get("user", "")
        self.location = f"postgres://{server}/{database}/{schema}.{table}/{workspace}"
        self._connection: psycopg.Connection[Any] | None = None
        self._held: int | None = None

    def read(self) -> bytes | None:
        with self._reporting("Failed to read state"), suppress(errors.UndefinedTable):
            for (data,) in self._query("SELECT data FROM {table} WHERE name = $1", self._workspace):
                return str(data or "").encode()
        return None

    def write(self, data: bytes) -> None:
        with self._reporting("Failed to save state"):
            self._put(data, "DO UPDATE SET data = EXCLUDED.data")

    def _put(self, data: bytes, on_conflict: str) -> None:
        statement = f"INSERT INTO {{table}} (name, data) VALUES ($1, $2) ON CONFLICT (name) {on_conflict}"
        try:
            self._query(statement, self._workspace, data.decode())
        except (errors.UndefinedTable, errors.InvalidSchemaName):
            self._create_table()
            self._query(statement, self._workspace, data.decode())

    def _create_table(self) -> None:
        # Asking to create a schema takes a privilege even if the schema is there.
        has_schema = self._query("SELECT 1 FROM pg_namespace WHERE nspname = $1", self._schema)
        for part in self._creates:
            for statement in () if part == "schema" and has_schema else _CREATION[part]:
                with suppress(errors.UniqueViolation, errors.DuplicateTable, errors.DuplicateObject):  # lost a race
                    self._query(statement)

    def lock(self, info: LockInfo) -> None:
        with self._reporting("Error acquiring the state lock"), self._creating():
            if (row := self._row()) is None:
                self._put(self._codec.encode(Snapshot(random_id())), "DO NOTHING")
                row = self._row()
            if row is None or not self._try_lock(row):
                raise LockedError(self.location, None)
            self._held = row

    @contextmanager
    def _creating(self) -> Iterator[None]:
        """Holds the locks that guard the creation of a row. A peer that found no row keeps one for its whole run."""
        taken = []
        try:
            for key in self._creation_locks:
                for attempt in range(_CREATION_ATTEMPTS):
                    time.sleep(0.01 * attempt)
                    if self._try_lock(key):
                        break
                else:
                    raise LockedError(self.location, None)
                taken.append(key)
            yield
        finally:
            for key in taken:
                self._query("SELECT pg_advisory_unlock($1::bigint)", key)

    def _row(self) -> int | None:
        with suppress(errors.UndefinedTable):
            for (row,) in self._query("SELECT id FROM {table} WHERE name = $1", self._workspace):
                return int(row)
        return None

    def _try_lock(self, key: int) -> bool:
        return bool(self._query("SELECT pg_try_advisory_lock($1::bigint)", key)[0][0])

    def unlock(self, info: LockInfo) -> None:
        held, self._held = self._held, None
        # Closing would do, but only some time after it returns. A lost connection has already let go.
        if self._connection:
            with suppress(psycopg.Error):
                self._connection.execute("SELECT pg_advisory_unlock($1::bigint)", [held])

    def force_unlock(self, lock_id: str) -> None:
        detail = (
            "A PostgreSQL lock ends with the session that holds it. To end that, see pg_locks and pg_terminate_backend."
        )
        raise ExternalError("Failed to unlock state", detail)

    def workspaces(self) -> list[str]:
        with self._reporting("Failed to list workspaces"), suppress(errors.UndefinedTable):
            return [name for (name,) in self._query("SELECT name FROM {table} WHERE name != 'default'")]
        return []

    def delete(self) -> None:
        with self._reporting("Failed to delete state"):
            self._query("DELETE FROM {table} WHERE name = $1", self._workspace)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _query(self, statement: str, *parameters: object) -> list[Any]:
        query = sql.SQL(statement).format(**self._names)
        try:
            cursor = self._connected().execute(query, parameters or None)
        except psycopg.OperationalError:
            if self._connection is None or not self._connection.closed:
                raise
            self.close()
            cursor = self._connected().execute(query, parameters or None)
        return cursor.fetchall() if cursor.description else []

    def _connected(self) -> psycopg.Connection[Any]:
        """The open connection. After a reconnect it takes the lock again, or raises `LockError`."""
        if self._connection is None:
            connection = psycopg.connect(
                make_conninfo(**self._parameters),
                autocommit=True,
                prepare_threshold=None,
                cursor_factory=psycopg.RawCursor,
            )
            if self._held is not None:
                answer = connection.execute("SELECT pg_try_advisory_lock($1::bigint)", [self._held]).fetchone()
                if answer != (True,):
                    connection.close()
                    detail = f"The connection to {self.location} broke, and another run has taken the lock since."
                    raise LockError("Lost the state lock", detail)
            self._connection = connection
        return self._connection

    @contextmanager
    def _reporting(self, summary: str) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            # The lines after the first may quote the row, and so the state.
            cause = str(error).partition("\n")[0]
            raise ExternalError(summary, f"{self.location}: {cause}.") from None


def _parameters(env: Mapping[str, str], connection_string: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(connection_string)
    except psycopg.Error:
        # The library's message quotes the string, password and all.
        detail = '"conn_str" is neither a postgres:// URL nor a list of known KEY=VALUE settings.'
        raise ConfigError("Invalid backend argument", detail) from None
    from_env = {name: env[variable] for name, variable in _VARIABLES.items() if env.get(variable)}
    return {**_DEFAULTS, **from_env, **given, "client_encoding": "utf8"}


def _fnv1(data: bytes) -> int:
    value = 0x811C9DC5
    for byte in data:
        value = (value * 0x01000193 & 0xFFFFFFFF) ^ byte
    return value
