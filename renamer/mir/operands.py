"""Machine operands: immutable, and shared between the instructions in which their text is equal."""

from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache

from renamer.mir.operand_grammar import match_operand
from renamer.mir.registers import Register, get_register
from renamer.support.errors import InputError
from renamer.support.patterns import compile_lazily


class OperandKind(Enum):
    REGISTER = "register"
    IMMEDIATE = "immediate"
    BLOCK = "block"
    REGISTER_MASK = "mask"
    ANNOTATION = "annotation"
    """`debug-location !4` and the like, which follow the operands."""
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class Operand:
    text: str
    kind: OperandKind = field(compare=False)
    is_def: bool = False
    register: Register | None = field(default=None, compare=False)
    flags: tuple[str, ...] = field(default=(), compare=False)
    """`implicit`, `killed`, `renamable` and the rest, as written."""
    suffix: str = field(default="", compare=False)
    """What follows a register's name: a subregister, class, type or `(tied-def N)`."""
    is_implicit: bool = field(default=False, compare=False)
    value: int | None = field(default=None, compare=False)
    """An immediate's value, or a block's number."""
    key: str = field(init=False, compare=False, repr=False)
    """The same for equal operands, and far quicker to hash."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", f"{self.text} =" if self.is_def else self.text)

    @property
    def tied_def(self) -> int | None:
        """The def that this use is tied to, where the text says so. MIR omits ordinary ties."""
        tie = _TIED_DEF.search(self.suffix)
        return int(tie[1]) if tie else None

    def with_register(self, register: Register) -> "Operand":
        return _create_register_operand(self.flags, register.name, self.suffix, self.is_def)

    def with_flag(self, flag: str, present: bool = True) -> "Operand":
        if self.register is None or (flag in self.flags) == present:
            return self
        flags = sorted({*self.flags} ^ {flag}, key=_FLAG_ORDER.index)
        return _create_register_operand(tuple(flags), self.register.name, self.suffix, self.is_def)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Operand {self.text}>"


_TIED_DEF = compile_lazily(r"tied-def\s+(\d{1,9})")
_FLAG_ORDER = (
    *("implicit-def", "implicit", "def", "internal", "dead", "killed", "undef"),
    *("early-clobber", "renamable", "debug-use"),
)


@lru_cache(maxsize=1 << 16)
def parse_operand(text: str, is_def: bool = False) -> Operand:
    """Parse one operand. `is_def` says that it is before the `=`."""
    text = text.strip()
    match = match_operand(text)
    if match is None:
        raise InputError(f"cannot read the operand '{text[:80]}'")
    kind = OperandKind(match.lastgroup)
    if kind is OperandKind.REGISTER:
        flags = tuple(match["flags"].split())
        return _create_register_operand(flags, match["name"], text[match.end("name") :], is_def)
    if is_def:
        raise InputError(f"expected a register before '=', found '{text}'")
    try:
        return Operand(text, kind, value=_parse_value(kind, match[kind.value]))
    except ValueError:  # beyond Python's limit on digits
        raise InputError(f"cannot read the operand '{text[:80]}'") from None


def _parse_value(kind: OperandKind, token: str) -> int | None:
    if kind is OperandKind.IMMEDIATE:
        return int(token, 16 if "x" in token else 10)
    return int(token.split(".")[1]) if kind is OperandKind.BLOCK else None


@lru_cache(maxsize=1 << 16)
def _create_register_operand(flags: tuple[str, ...], name: str, suffix: str, is_def: bool) -> Operand:
    return Operand(
        " ".join((*flags, name + suffix)),
        OperandKind.REGISTER,
        is_def or "implicit-def" in flags or "def" in flags,
        get_register("$noreg" if name == "_" else name),
        flags,
        suffix,
        "implicit" in flags or "implicit-def" in flags,
    )
