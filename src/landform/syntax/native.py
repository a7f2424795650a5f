"""Bodies in the native syntax: arguments and blocks."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Final

from landform.diagnostics import ConfigError, Diagnostic, Error, Range, Severity, SourceFile, did_you_mean
from landform.syntax.cursor import BY_LINE, Cursor, NestingError
from landform.syntax.expressions import expression
from landform.syntax.lexer import CLOSERS, OPENERS, tokens
from landform.syntax.templates import quoted_text
from landform.syntax.tree import Attribute, Block, Body, Content

# Past this many the file is not HCL at all, and more errors help nobody.
_MAX_ERRORS: Final = 20


class NativeBody(Body):
    __slots__ = ("attributes", "blocks", "range")

    def __init__(self, attributes: dict[str, Attribute], blocks: list[Block], at: Range) -> None:
        self.attributes = attributes
        self.blocks = blocks
        self.range = at

    @property
    def is_empty(self) -> bool:
        return not self.attributes and not self.blocks

    def partial(self, attributes: Collection[str], blocks: Mapping[str, tuple[str, ...]]) -> Content:
        taken = [block for block in self.blocks if block.type in blocks]
        if wrong := [block for block in taken if len(block.labels) != len(blocks[block.type])]:
            raise Error(_wrong_labels(block, blocks[block.type]) for block in wrong)
        found: dict[str, Attribute] = {}
        left: dict[str, Attribute] = {}
        for name, attribute in self.attributes.items():
            (found if name in attributes else left)[name] = attribute
        rest = NativeBody(left, [block for block in self.blocks if block.type not in blocks], self.range)
        return Content(found, taken, rest)

    def content(self, attributes: Collection[str], blocks: Mapping[str, tuple[str, ...]]) -> Content:
        problems = [_stray_argument(a, attributes, blocks) for n, a in self.attributes.items() if n not in attributes]
        for block in self.blocks:
            if block.type not in blocks:
                problems.append(_stray_block(block, attributes, blocks))
            elif len(block.labels) != len(blocks[block.type]):
                problems.append(_wrong_labels(block, blocks[block.type]))
        if problems:
            raise Error(problems)
        return Content(dict(self.attributes), list(self.blocks), NativeBody({}, [], self.range))

    def just_attributes(self) -> dict[str, Attribute]:
        if self.blocks:
            block = self.blocks[0]
            detail = f'Only arguments can stand here. Did you mean "{block.type} = {{"?'
            raise ConfigError(f'Unexpected "{block.type}" block', detail, at=block.type_range)
        return dict(self.attributes)


def _stray_argument(attribute: Attribute, attributes: Collection[str], blocks: Collection[str]) -> Diagnostic:
    name = attribute.name
    advice = ' It is a block: leave out the "=".' if name in blocks else did_you_mean(name, attributes)
    detail = f'An argument named "{name}" is not expected here.{advice}'
    return Diagnostic(Severity.ERROR, "Unsupported argument", detail, attribute.name_range)


def _stray_block(block: Block, attributes: Collection[str], blocks: Collection[str]) -> Diagnostic:
    name = block.type
    advice = ' It is an argument: put "=" after its name.' if name in attributes else did_you_mean(name, blocks)
    detail = f'Blocks of type "{name}" are not expected here.{advice}'
    return Diagnostic(Severity.ERROR, "Unsupported block type", detail, block.type_range)


def _wrong_labels(block: Block, names: tuple[str, ...]) -> Diagnostic:
    detail = f"This block begins: {' '.join([block.type, *[f'<{name}>' for name in names]])} {{"
    if len(block.labels) > len(names):
        return Diagnostic(Severity.ERROR, f"Extraneous label for {block.type}", detail, block.label_ranges[len(names)])
    return Diagnostic(Severity.ERROR, f"Missing {names[len(block.labels)]} for {block.type}", detail, block.range)


def parse_native(file: SourceFile) -> NativeBody:
    parser = _Parser(file)
    body = parser.body(Range(file, 0, 0), nested=False)
    if parser.errors:
        raise Error(parser.errors)
    return body


class _Parser:
    """After an error it skips the rest of that argument or block, so that one run reports several."""

    def __init__(self, file: SourceFile) -> None:
        self.cursor = Cursor(file, file.text, tokens(file.text), BY_LINE)
        self.errors: list[Diagnostic] = []

    def body(self, at: Range, *, nested: bool) -> NativeBody:
        cursor = self.cursor
        body = NativeBody({}, [], at)
        depth = cursor.depth
        while cursor.kind != "end" and not (nested and cursor.kind == "}"):
            start = cursor.start
            try:
                if not cursor.take("newline"):
                    self._item(body)
            except NestingError:
                raise
            except ConfigError as error:
                if len(self.errors) >= _MAX_ERRORS:
                    raise  # from a nested body, which has given up
                self.errors += error.diagnostics
                if len(self.errors) >= _MAX_ERRORS:
                    raise Error(self.errors) from None
                cursor.depth = depth
                self._skip_item(start, nested=nested)
        return body

    def _skip_item(self, start: int, *, nested: bool) -> None:
        cursor = self.cursor
        reached = cursor.start
        cursor.skipped = BY_LINE
        cursor.resume(tokens(cursor.text, start))
        unclosed = 0
        while cursor.kind != "end":
            is_boundary = cursor.kind == "newline" or (nested and cursor.kind == "}")
            if is_boundary and unclosed == 0 and cursor.start >= reached:
                return
            unclosed = max(0, unclosed + (cursor.kind in OPENERS) - (cursor.kind in CLOSERS))
            cursor.advance()

    def _item(self, body: NativeBody) -> None:
        cursor = self.cursor
        if cursor.kind in ("string", "open_quote"):
            raise cursor.error("Invalid argument name", "The name of an argument is written without quotes.")
        at = cursor.here
        name = cursor.expect("name", "Argument or block definition required", "An argument or a block should be here.")
        if cursor.take("="):
            attribute = Attribute(name, expression(cursor), at)
            if cursor.kind == ",":
                raise cursor.error(
                    "Unexpected comma after argument", "Arguments go on lines of their own, with no comma."
                )
            self._end_line("Missing newline after argument")
            if (first := body.attributes.setdefault(name, attribute)) is not attribute:
                detail = f'The argument "{name}" is already set at {first.name_range}.'
                raise ConfigError("Attribute redefined", detail, at=at)
        elif cursor.kind in ("{", "name", "string", "open_quote"):
            body.blocks.append(self._block(name, at))
            self._end_line("Missing newline after block definition")
        else:
            detail = f'Write "{name} = VALUE" for an argument, or "{name} {{" for a block.'
            raise ConfigError("Argument or block definition required", detail, at=at)

    def _end_line(self, summary: str) -> None:
        if self.cursor.kind not in ("newline", "end"):
            raise self.cursor.error(summary, "The line should end here.")

    def _block(self, block_type: str, type_range: Range) -> Block:
        cursor = self.cursor
        labels, ranges = [], []
        while cursor.kind != "{":
            start = cursor.start
            labels.append(self._label())
            ranges.append(cursor.since(start))
        header, brace = cursor.since(type_range.start), cursor.here
        outer = cursor.open(BY_LINE)
        on_one_line = cursor.kind not in ("newline", "end", "}")
        body = self._one_line_body(brace) if on_one_line else self.body(brace, nested=True)
        if cursor.kind != "end":
            detail = 'A block on one line holds one argument, and its "}" is on that line too.'
            cursor.close(outer, "}", "Invalid single-argument block definition", detail)
        elif not self.errors:  # otherwise the brace was most likely skipped while recovering
            raise ConfigError("Unclosed configuration block", 'This block has no closing "}".', at=brace)
        return Block(block_type, tuple(labels), body, type_range, tuple(ranges), header)

    def _label(self) -> str:
        cursor = self.cursor
        if cursor.kind == "string":
            label = cursor.word[1:-1]
            cursor.advance()
            return label
        if not cursor.take("open_quote"):
            detail = 'The name and labels of a block are followed by "{" on the same line, with no "=".'
            return cursor.expect("name", "Invalid block definition", detail)
        label = quoted_text(cursor) if cursor.kind == "text" else ""
        cursor.take("text")
        if cursor.kind in ("${", "%{"):
            raise cursor.error("Invalid string literal", "A label is fixed text: nothing can be interpolated into it.")
        cursor.expect("close_quote", "Invalid multi-line string", "This label has no closing quote.")
        return label

    def _one_line_body(self, brace: Range) -> NativeBody:
        cursor = self.cursor
        at = cursor.here
        detail = "A block on one line can hold only one argument. Put anything else on lines of its own."
        name = cursor.expect("name", "Argument or block definition required", detail)
        if not cursor.take("="):
            raise ConfigError("Argument definition required", detail, at=at.through(cursor.here))
        return NativeBody({name: Attribute(name, expression(cursor), at)}, [], brace)
