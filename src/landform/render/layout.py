"""Lays a `Difference` out as text, by the peers' conventions."""

from __future__ import annotations

from functools import lru_cache
from typing import Final

from landform.render.difference import Difference
from landform.render.paint import Painter, Style, printable
from landform.values.quoting import go_quote

_STEP: Final = "    "
# These say which object it is, so they are shown even when they do not change.
_IDENTIFYING: Final = ("id", "name", "tags")
SIGN_STYLES: Final[dict[str, Style]] = {"+": "green", "-": "red", "~": "yellow", "<=": "cyan", ".": "red"}
_MARKING: Final = {
    "marked": ("will be marked as sensitive and will not", "display in UI output after applying this change."),
    "unmarked": ("will no longer be marked as sensitive", "after applying this change."),
}


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def name_text(name: str) -> str:
    return name if name.replace("-", "_").isidentifier() and name[0] != "-" else go_quote(name)


@lru_cache(maxsize=256)
def _aligned(keys: tuple[str, ...], is_map: bool) -> list[str]:
    """As they are shown, and all of one width. The instances of a block have the same ones."""
    names = list(map(go_quote if is_map else name_text, keys))
    width = max(map(len, names), default=0)
    return [name.ljust(width) for name in names]


class Layout:
    """Without `signs` there is no column for them, and without `folds` what is unchanged is shown too.

    Each method returns text that continues a line which is indented by `at`.
    """

    def __init__(self, paint: Painter, *, signs: bool = True, folds: bool = True) -> None:
        self.paint = paint
        self.folds = folds
        self.blank = _STEP if signs else ""
        self.signs = {sign: f"  {paint(sign, SIGN_STYLES[sign])} " if signs else "" for sign in "+-~"}
        self.signs[" "] = self.blank
        self.arrow = f" {paint('->', 'yellow')} "
        self.to_null = " " + paint("-> null", "dim")
        self.forces = " " + paint("# forces replacement", "red")
        self.unfolded: Layout = Layout(paint, signs=signs, folds=False) if folds else self

    def text(self, diff: Difference, at: str = "", *, to_null: bool = True) -> str:
        """With `to_null`, a value that goes away is followed by `-> null`."""
        note = self.forces if diff.forces else ""
        end = self.to_null if to_null and diff.sign == "-" else ""
        match diff.shape:
            case "text":
                return diff.text + end + note
            case "hidden":
                return "(sensitive value)" + end + note
            case "becomes":
                old, new = (self.text(child, at, to_null=False) for _, child in diff.children)
                return old + self.arrow + new + note
            case "json":
                return self._json(diff, at, note, end)
            case "lines":
                lines = [f"{at}{_STEP}{self.signs[line.sign]}{printable(line.text)}\n" for _, line in diff.children]
                return f"<<-EOT{note}\n{''.join(lines)}{at}{self.blank}EOT{end}"
            case "block" | "hidden block":
                return self._enclose("{}", self._block(diff, at + _STEP), at, note, "")
            case "map" | "object" | "nested":
                return self._enclose("{}", self._entries(diff, at + _STEP), at, note, end)
            case _:
                return self._enclose("[]", self._elements(diff, at + _STEP), at, note, end)

    def _enclose(self, brackets: str, lines: list[str], at: str, note: str, end: str) -> str:
        if not lines:
            return brackets + end + note
        return f"{brackets[0]}{note}\n{''.join(lines)}{at}{self.blank}{brackets[1]}{end}"

    def _json(self, diff: Difference, at: str, note: str, end: str) -> str:
        inner = (self.unfolded if diff.same_value else self).text(diff.children[0][1], at + _STEP, to_null=False)
        if diff.same_value:
            note = " # whitespace changes" + (" force replacement" if diff.forces else "")
        if "\n" not in inner:
            return f"jsonencode({inner}){end}{note}"
        sign = self.signs["~" if diff.sign == "~" and not diff.same_value else " "]
        return f"jsonencode({note}\n{at}{_STEP}{sign}{inner}\n{at}{self.blank}){end}"

    def _hidden(self, count: int, noun: str, at: str) -> list[str]:
        if not count:
            return []
        return [at + self.blank + self.paint(f"# ({counted(count, f'unchanged {noun}')} hidden)", "dim") + "\n"]

    def _warning(self, diff: Difference, at: str) -> str:
        if not diff.text or not diff.shape.startswith("hidden"):
            return ""
        first, second = _MARKING[diff.text]
        subject = "attribute value" if diff.shape == "hidden" else "block"
        unchanged = " The value is unchanged." if diff.same_value else ""
        return f"{at}  # {self.paint('Warning:', 'yellow')} this {subject} {first}\n{at}  # {second}{unchanged}\n"

    def _entries(self, diff: Difference, at: str) -> list[str]:
        is_map = diff.shape == "map"
        names = _aligned(tuple([name for name, _ in diff.children]), is_map)
        to_null = diff.sign != "-" if is_map else diff.shape != "object"
        lines = []
        for name, (key, child) in zip(names, diff.children, strict=True):
            if child.shape == "text" and child.sign in "+-" and not child.forces:  # most of a large plan
                end = self.to_null if to_null and child.sign == "-" else ""
                lines.append(f"{at}{self.signs[child.sign]}{name} = {child.text}{end}\n")
            elif (identifies := key in _IDENTIFYING and not is_map) or child.sign != " " or not self.folds:
                text = (self.unfolded if identifies else self).text(child, at, to_null=to_null)
                lines.append(f"{self._warning(child, at)}{at}{self.signs[child.sign]}{name} = {text}\n")
        return lines + self._hidden(len(names) - len(lines), "element" if is_map else "attribute", at)

    def _elements(self, diff: Difference, at: str) -> list[str]:
        children = [child for _, child in diff.children]
        changed = {index for index, child in enumerate(children) if child.sign != " "}
        in_context = diff.shape == "list"
        lines, skipped = [], 0
        for index, child in enumerate(children):
            beside = in_context and (index - 1 in changed or index + 1 in changed)
            if self.folds and index not in changed and not beside:
                skipped += 1
                continue
            if in_context:
                lines += self._hidden(skipped, "element", at)
                skipped = 0
            text = (self if index in changed else self.unfolded).text(child, at, to_null=False)
            lines.append(f"{self._warning(child, at)}{at}{self.signs[child.sign]}{text},\n")
        return lines + self._hidden(skipped, "element", at)

    def _block(self, diff: Difference, at: str) -> list[str]:
        if diff.shape == "hidden block":
            start = at + self.blank[2:]
            return [
                f"{start}# At least one attribute in this block is (or was) sensitive,\n",
                f"{start}# so its contents will not be displayed.\n",
            ]
        lines = self._entries(diff, at)
        if not diff.blocks:
            return lines
        shown = [entry for entry in diff.blocks if entry[2].sign != " " or not self.folds]
        previous = None
        for name, label, body in shown:
            gap = "\n" if diff.children and name != previous else ""
            header = f"{name_text(name)} {go_quote(label)}" if label else name_text(name)
            lines.append(f"{gap}{self._warning(body, at)}{at}{self.signs[body.sign]}{header} {self.text(body, at)}\n")
            previous = name
        if hidden := self._hidden(len(diff.blocks) - len(shown), "block", at):
            lines += ["\n", *hidden]
        return lines
