"""What a `Workspace` is made from. Its methods are in `facade`, `state_methods` and `tool_methods`."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, ParamSpec, TypeAlias, TypeVar

from landform.config import model
from landform.config.inputs import Assignment, VarFile, VarFlag, VarValue
from landform.context import Context
from landform.diagnostics import ConfigError
from landform.events import Event
from landform.operations.listeners import listener_for
from landform.operations.python_values import overrides_of, values_of
from landform.operations.selection import checked_workspace_name, current_workspace
from landform.operations.session import Session, Settings
from landform.storage.options import StateOptions

if TYPE_CHECKING:
    from landform.policy import Rule
    from landform.workspace.reading import Variable

P = ParamSpec("P")
T = TypeVar("T")
StrPath = str | os.PathLike[str]
Policies: TypeAlias = "StrPath | Rule | Iterable[StrPath | Rule]"


class WorkspaceBase:
    def __init__(
        self,
        path: StrPath = ".",
        *,
        variables: Mapping[str, object] | None = None,
        var_files: Iterable[StrPath] = (),
        providers: Mapping[str, object] | None = None,
        env: Mapping[str, str] | None = None,
        on_event: Callable[[Event], object] | None = None,
        parallelism: int = 10,
        lock_timeout: float = 0,
        name: str | None = None,
        data_dir: StrPath | None = None,
        backend_config: Mapping[str, object] | None = None,
        local_providers: bool = True,
        var_flags: Iterable[str] = (),
        ask: Callable[[Variable], str | None] | None = None,
        lock: bool = True,
        state_file: StrPath | None = None,
        state_out: StrPath | None = None,
        backup: StrPath | None = None,
        cwd: StrPath | None = None,
        parallelism_for: Mapping[str, int] | None = None,
        deprecations: Literal["all", "local", "none"] = "all",
        policies: Policies = (),
    ) -> None:
        directory = Path(path).absolute()
        if not directory.is_dir():
            raise ConfigError("No such directory", f"{os.fspath(path)} is not a directory.")
        files = [var_files] if isinstance(var_files, str | os.PathLike) else var_files
        assignments: list[Assignment] = [VarFile(os.fspath(file)) for file in files]
        assignments += map(_assignment, several(var_flags))
        assignments += [VarValue(name, value) for name, value in values_of(variables or {}).items()]
        settings = Settings(
            assignments=assignments,
            python_providers=dict(providers or {}),
            local_providers=local_providers,
            backend_config=overrides_of(backend_config),
            state=StateOptions(path_text(state_file), path_text(state_out), path_text(backup), lock, lock_timeout),
            parallelism=parallelism,
            parallelism_for=dict(parallelism_for or {}),
            deprecations=deprecations,
            policies=policies_of(policies),
            ask=None if ask is None else partial(_answer, plain_callback("ask", ask)),
        )
        context = Context(
            directory,
            dict(os.environ if env is None else env),
            listener_for(on_event),
            directory if cwd is None else Path(cwd).absolute(),
            data_dir=path_text(data_dir),
            workspace=None if name is None else checked_workspace_name(name),
        )
        self._session = Session(context, settings)

    @property
    def workspace_name(self) -> str:
        """The named workspace that this works on: the one given, else that of TF_WORKSPACE, else the selected one."""
        return current_workspace(self._session.context)


def several(given: Iterable[str]) -> tuple[str, ...]:
    """One string needs no list around it."""
    return (given,) if isinstance(given, str) else tuple(given)


def policies_of(given: Policies) -> tuple[StrPath | Rule, ...]:
    """One needs no list around it."""
    return (given,) if isinstance(given, str | os.PathLike) or not isinstance(given, Iterable) else tuple(given)


def path_text(path: StrPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def plain_callback(name: str, callback: Callable[P, T]) -> Callable[P, T]:
    """Refuses an answer that has to be awaited. A coroutine is true, so it would pass for consent."""

    def call(*arguments: P.args, **options: P.kwargs) -> T:
        answer = callback(*arguments, **options)
        if isinstance(answer, Coroutine):
            answer.close()
        if isinstance(answer, Awaitable):
            raise ConfigError("Unsupported callback", f'"{name}" must be a plain function, since it is not awaited.')
        return answer

    return call


def _assignment(flag: str) -> Assignment:
    name, _, text = flag.partition("=")
    if name not in ("-var", "-var-file"):
        raise ConfigError("Invalid var_flags", 'Write each as "-var=NAME=VALUE" or "-var-file=FILE".')
    return VarFlag(text) if name == "-var" else VarFile(text)


def _answer(ask: Callable[[Variable], str | None], variable: model.Variable) -> str:
    from landform.workspace.reading import public_variable

    if (answer := ask(public_variable(variable))) is None:
        detail = f'The variable "{variable.name}" has no default. Set it with -var or -var-file.'
        raise ConfigError("No value for required variable", detail, at=variable.range)
    return answer
