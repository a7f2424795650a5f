"""Seeded sequences of changes to a configuration, written as scenarios.

`python -m tests.differential.sequences FIRST LAST` plays those seeds against OpenTofu, and prints what differs.
"""

import os
import random
import sys
from dataclasses import dataclass, field

from tests.support.commands import LANDFORM
from tests.support.scenario_format import Failure, parse
from tests.support.scenarios import record, replay

REPETITIONS = ["", "", "count = 1", "count = 2", "count = 0", 'for_each = toset(["a"])', 'for_each = toset(["a", "b"])']
LIFECYCLES = ["", "", "", "create_before_destroy = true", "ignore_changes = [input]", "ignore_changes = all"]
VALUES = ["1", '"1"', "null", '["x"]', '{ k = "v" }', 'sensitive("s")', 'toset(["p", "q"])']
ROUNDS = 6


@dataclass
class Block:
    """It may refer only to blocks of a lower rank, so that there is no cycle."""

    name: str
    rank: int
    in_module: bool
    repetition: str = ""
    lifecycle: str = ""
    input: str = "null"
    triggers: str = "null"
    uses: dict = field(default_factory=dict)  # argument to block

    @property
    def address(self):
        return f"terraform_data.{self.name}"

    @property
    def ids(self):
        return f"[for each in {self.address} : each.id]" if self.repetition else f"{self.address}.id"

    def text(self):
        def argument(name, value):
            return f"[{value}, {self.uses[name].ids}]" if name in self.uses else value

        lines = [self.repetition, f"input = {argument('input', self.input)}"]
        lines += [f"triggers_replace = {argument('triggers', self.triggers)}"]
        if "depends_on" in self.uses:
            lines.append(f"depends_on = [{self.uses['depends_on'].address}]")
        trigger = self.uses.get("replace_triggered_by")
        # OpenTofu refuses a trigger that has no instance.
        trigger = trigger if trigger and trigger.repetition != "count = 0" else None
        lines += ["lifecycle {", self.lifecycle, f"replace_triggered_by = [{trigger.address}]" if trigger else "", "}"]
        return f'resource "terraform_data" "{self.name}" {{\n' + "\n".join(filter(None, lines)) + "\n}\n"


class Sequence:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.blocks, self.moves = [], {False: [], True: []}
        self.made = 0
        self.call_repetition = self.chance.choice(REPETITIONS)
        for _ in range(8):
            self.add()

    def fresh_name(self):
        self.made += 1
        return f"r{self.made}"

    def add(self):
        block = Block(self.fresh_name(), self.made, in_module=self.chance.random() < 0.3)
        self.blocks.append(block)
        for _ in range(4):
            self.edit(block)

    def edit(self, block):
        pick = self.chance.choice
        earlier = [b for b in self.blocks if b.rank < block.rank and b.in_module == block.in_module]
        match pick(["repetition", "lifecycle", "input", "input", "triggers", "triggers", "use", "use", "unuse"]):
            case "repetition":
                block.repetition = pick(REPETITIONS)
            case "lifecycle":
                block.lifecycle = pick(LIFECYCLES)
            case "use" if earlier:
                block.uses[pick(["input", "input", "triggers", "depends_on", "replace_triggered_by"])] = pick(earlier)
            case "unuse" if block.uses:
                del block.uses[pick(sorted(block.uses))]
            case "input" | "triggers" as argument:
                setattr(block, argument, pick(VALUES))

    def mutate(self):
        block, roll = self.chance.choice(self.blocks), self.chance.random()
        if roll < 0.1:
            self.add()
        elif roll < 0.2 and len(self.blocks) > 3:
            self.blocks.remove(block)
            for other in self.blocks:
                other.uses = {name: used for name, used in other.uses.items() if used is not block}
        elif roll < 0.3:
            old, block.name = block.address, self.fresh_name()
            if self.chance.random() < 0.8:
                self.moves[block.in_module].append(f"moved {{\nfrom = {old}\nto = {block.address}\n}}\n")
        elif roll < 0.35 and self.call_repetition:
            self.call_repetition = self.chance.choice([each for each in REPETITIONS if each])
        else:
            self.edit(block)

    def files(self):
        text = {side: "".join(b.text() for b in self.blocks if b.in_module == side) for side in (False, True)}
        outer = [b for b in self.blocks if not b.in_module]
        inner = [b for b in self.blocks if b.in_module]
        seed = outer[0].ids if outer else "0"
        root = f'module "m" {{\nsource = "./m"\n{self.call_repetition}\nseed = {seed}\n}}\n'
        root += 'output "m" { value = module.m }\n'
        root += "".join(f'output "{b.name}" {{ value = {b.ids} }}\n' for b in outer[::2])
        module = 'variable "seed" {}\nresource "terraform_data" "seeded" { triggers_replace = var.seed }\n'
        module += f'output "ids" {{ value = [{", ".join(b.ids for b in inner[:2])}] }}\n'
        return root + text[False] + "".join(self.moves[False]), module + text[True] + "".join(self.moves[True])

    def flags(self, *, may_target):
        outer = [block.address for block in self.blocks if not block.in_module] or ["module.m"]
        address = self.chance.choice(outer)
        choices = ["", "", "", "-refresh=false", f"-replace={address}" if outer[0] != "module.m" else ""]
        if may_target:
            choices += [f"-target={address}", "-target=module.m", f"-destroy -target={address}"]
        return self.chance.choice(choices)


def scenario(seed):
    sequence, steps, files = Sequence(seed), [], []
    for number in range(ROUNDS):
        before = (str(sequence.moves), [block.repetition for block in sequence.blocks])
        for _ in range(4 if number else 0):
            sequence.mutate()
        # A targeted plan must cover every pending move, the implied ones too.
        settled = before == (str(sequence.moves), [block.repetition for block in sequence.blocks])
        root, module = sequence.files()
        files += [f"-- root{number} --\n{root}", f"-- module{number} --\n{module}"]
        steps += [f"copy root{number} main.tf", f"copy module{number} m/main.tf", *([] if number else ["init"])]
        steps.append(f"deploy {sequence.flags(may_target=settled and number > 0)}")
    return "".join(f"$ {step}\n" for step in [*steps, "deploy -destroy"]) + "".join(files)


def compare(seed, env):
    """An account of the first difference from OpenTofu, or nothing."""
    played = parse(scenario(seed))
    try:
        replay(played, record(played, "tofu", env), [LANDFORM], env)
    except Failure as failure:
        return str(failure)
    return ""


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        print(f"seed {seed}: {compare(seed, dict(os.environ)) or 'same'}", flush=True)
