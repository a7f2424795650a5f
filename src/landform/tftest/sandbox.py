"""A state that lives in memory, and the plans and applies that work on it. No backend is ever opened."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from itertools import count
from uuid import uuid4

from msgspec import Struct
from msgspec.structs import replace

from landform.addresses import InstanceAddress, ProviderConfigAddress
from landform.config.model import Config
from landform.diagnostics import ConfigError, Diagnostic, Error, warning
from landform.engine.apply.applier import apply_plan
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.evaluate.run import Run
from landform.engine.plan.planning import make_plan, timestamp_now
from landform.engine.providers.pool import ProviderPool
from landform.engine.stored import evaluate_stored
from landform.files import reporting, write_atomically
from landform.language.function_table import Functions
from landform.operations.phase import Phase, open_phase
from landform.operations.policies import guarded, load_rules, reviewed
from landform.operations.session import GivenValues, Session
from landform.plans.model import Changeset, PlanOptions
from landform.state.model import Slot, Snapshot
from landform.state.recorder import Intent, Update
from landform.storage.codec import CLEAR
from landform.tftest.fakes import Fakes
from landform.tftest.rewiring import unprotected
from landform.tftest.stand_in import Script, StandIn


class Setup(Struct, frozen=True):
    """All that a plan is made from."""

    name: str
    config: Config
    variables: GivenValues
    fakes: Fakes


class Outcome(Struct):
    """How a plan or an apply went. Even one that fails may have evaluated some of the root module."""

    changeset: Changeset | None = None
    root: ModuleValues | None = None
    diagnostics: list[Diagnostic] = []

    @property
    def errors(self) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.is_error]


class Sandbox:
    """One in-memory state. It is also the `Recorder` that its applies write to."""

    def __init__(self) -> None:
        self.state = Snapshot()
        self.last_applied: Setup | None = None  # what the objects are to be destroyed with
        self._unanswered: set[Intent] = set()
        self._imaginary: set[InstanceAddress] = set()
        self._masked: dict[Slot, Update] = {}  # real objects, as they were before a stand-in took them over

    @contextmanager
    def plan(self, session: Session, setup: Setup, options: PlanOptions) -> Iterator[Outcome]:
        """Providers stay open within the block, since an expression may call their functions."""
        outcome = Outcome()
        functions = session.functions(pure=True, plan_timestamp=timestamp_now())
        with self._phase(session, setup, functions, outcome, options, applying=False) as (phase, run):
            with _noting_errors(outcome):
                state = self._unmasked(setup.fakes)
                changeset = phase.perform(partial(make_plan, run, state, setup.variables, options))
                outcome.changeset = reviewed(load_rules(session), phase, run, changeset)
            yield outcome

    @contextmanager
    def apply(self, session: Session, setup: Setup, changeset: Changeset) -> Iterator[Outcome]:
        outcome, options = Outcome(changeset), changeset.options
        functions = session.functions(plan_timestamp=changeset.timestamp)
        with self._phase(session, setup, functions, outcome, options, applying=True) as (phase, run):
            self._masked = self._masked_by(setup.fakes)
            # A setup that mocks a real object could not destroy it.
            if not self._masked:
                self.last_applied = setup
            self.state = changeset.prior_state.copy()
            self._imaginary |= {c.address for c in changeset.changes if c.moved_from in self._imaginary}
            phase.echoes.add_changes(changeset.changes)
            with _noting_errors(outcome):
                watched = guarded(load_rules(session, changeset.policy), phase, run, changeset)
                phase.perform(lambda: apply_plan(watched, changeset, setup.variables, nullcontext(self)))
            if options.targets or options.mode == "refresh-only":
                # Such an apply evaluates only part of the module. What the state cannot tell stays unknown.
                with suppress(Error):
                    phase.perform(lambda: evaluate_stored(run, self.state, setup.variables))
            yield outcome

    def destroy(self, session: Session) -> list[Diagnostic]:
        """Returns the errors."""
        if self.last_applied is None or not self.objects:
            return []
        self.state, self._masked = self._unmasked(Fakes({})), {}
        setup = replace(self.last_applied, config=unprotected(self.last_applied.config))
        try:
            with self.plan(session, setup, PlanOptions(mode="destroy")) as outcome:
                changeset = outcome.changeset
            if changeset is None:
                return outcome.errors
            kept = [c.slot for c in changeset.changes if c.action.forgets and c.address not in self._imaginary]
            if listed := "".join(f"\n  {slot}" for slot in kept):
                detail = f"These are forgotten, as their configuration asks, and still exist:{listed}"
                session.context.warn(warning("The clean-up leaves objects behind", detail))
            with self.apply(session, setup, changeset) as outcome:
                return outcome.errors
        except Error as error:
            return list(error.diagnostics)

    @property
    def objects(self) -> list[Slot]:
        slots = [slot for slot, _, _ in self.state.objects() if slot.address.resource.mode == "managed"]
        return sorted(slots, key=lambda slot: slot.address.order)

    @property
    def in_doubt(self) -> list[Slot]:
        """Objects that may exist, though the state does not have them."""
        return sorted((intent.slot for intent in self._unanswered if intent.verb == "create"), key=str)

    def save(self, session: Session) -> str:
        """Writes the state under a name that is not taken, and returns that."""
        directory = session.context.directory
        names = (f"errored_test{f'.{number}' if number else ''}.tfstate" for number in count())
        name = next(name for name in names if not (directory / name).exists())
        snapshot = replace(self._unmasked(Fakes({})), lineage=str(uuid4()), serial=1)
        try:
            data = session.state_codec().encode(snapshot)
        except Error as error:  # a test needs no key, and the record of what still exists matters more
            data = CLEAR.encode(snapshot)
            session.context.warn(warning(f"{name} is not encrypted", str(error)))
        with reporting("Failed to save the state", name):
            write_atomically(directory / name, data)
        return name

    async def intend(self, intent: Intent) -> None:
        if intent.verb != "update" and intent.slot in self._masked:
            detail = "An earlier run really created it, and a mock would only pretend to replace or destroy it."
            raise ConfigError("Real object is mocked", detail, address=str(intent.slot))
        self._unanswered.add(intent)
        if intent.verb == "create":
            self._imaginary.discard(intent.slot.address)

    async def checkpoint(self) -> None:
        """A test's state is only in memory."""

    def record(self, *updates: Update, settles: Intent | None = None) -> None:
        if settles:
            self._unanswered.discard(settles)
        for update in updates:
            self.state.put(update.slot, update.stored, update.provider)

    def _masked_by(self, fakes: Fakes) -> dict[Slot, Update]:
        return {
            slot: self._masked.get(slot) or Update(slot, stored, provider)
            for slot, stored, provider in self.state.objects()
            if slot.address.resource.mode == "managed"
            and slot.address not in self._imaginary
            and fakes.covers(slot.address, provider)
        }

    def _unmasked(self, fakes: Fakes) -> Snapshot:
        """The state for a plan with these fakes. A real provider must not be handed the id that a mock made up."""
        state = self.state.copy()
        for real in self._masked.values():
            if not fakes.covers(real.slot.address, real.provider):
                state.put(real.slot, real.stored, real.provider)
        return state

    @contextmanager
    def _phase(
        self,
        session: Session,
        setup: Setup,
        functions: Functions,
        outcome: Outcome,
        options: PlanOptions,
        *,
        applying: bool,
    ) -> Iterator[tuple[Phase, Run]]:
        def script(address: InstanceAddress, provider: ProviderConfigAddress) -> Script | None:
            if options.mode == "destroy" and address in self._imaginary:
                return Script()
            return setup.fakes.script(address, provider, applying=applying)

        def intercept(address: InstanceAddress, provider: ProviderConfigAddress) -> StandIn | None:
            found = script(address, provider)
            return None if found is None else self._stand_in(phase.run.providers, address, provider, found)

        def inspect(root: ModuleValues) -> None:
            outcome.root = root

        with open_phase(session, setup.config, self.state, functions) as phase:
            hooks = {"intercept": intercept, "inspect": inspect, "module_outputs": setup.fakes.module_outputs}
            yield phase, replace(phase.run, warn=outcome.diagnostics.append, is_test=True, **hooks)

    def _stand_in(
        self, pool: ProviderPool, address: InstanceAddress, provider: ProviderConfigAddress, script: Script
    ) -> StandIn:
        schema = pool.schema(provider.source).of_mode(address.resource.mode)[address.resource.type]
        return StandIn(pool.any_of(provider.source), schema.block, address, script, self._imaginary)


@contextmanager
def _noting_errors(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except Error as error:
        outcome.diagnostics += error.diagnostics
