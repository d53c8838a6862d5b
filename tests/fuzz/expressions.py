"""Random expressions that have no undefined behaviour, and whose value is the same in every run."""

import random
from dataclasses import dataclass, field, replace
from enum import IntEnum

from reducible import optional

INTEGERS = ["i8", "u8", "i16", "u16", "i32", "u32", "i32", "u32", "i64", "u64"]
TYPES = [*INTEGERS, "f32", "f32", "f64"]
# The inputs can be indexed this far in both directions. See harness.hpp.
REACH = 1 << 16


class Level(IntEnum):
    """The largest set of threads that surely agree on a value, or take a path together."""

    BLOCK = 0
    WARP = 1
    THREAD = 2


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    level: Level


@dataclass(frozen=True)
class Index:
    """An int whose magnitude is at most `bound`, so that arithmetic on it cannot overflow."""

    text: str
    bound: int
    level: Level


@dataclass(frozen=True)
class Array:
    """`element` is an lvalue with `@` in place of a subscript, which is below `count`."""

    element: str
    type: str
    count: int


@dataclass(frozen=True)
class Scope:
    """What an expression may read."""

    indices: tuple[Index, ...]
    variables: tuple[Variable, ...] = ()
    # No other thread touches these elements.
    own_arrays: tuple[Array, ...] = ()
    # Shared arrays that are written only between two barriers.
    boards: tuple[Array, ...] = ()

    def with_index(self, index: Index) -> "Scope":
        # Twice, so that loop counters are used often.
        return replace(self, indices=(*self.indices, index, index))


@dataclass
class Expressions:
    """Each method gives an expression on which the threads of `level` agree."""

    rng: random.Random = field(repr=False)

    def index(self, scope: Scope, level: Level, depth: int = 2) -> Index:
        rng = self.rng
        if depth == 0 or rng.random() < 0.25:
            usable = [index for index in scope.indices if index.level <= level]
            exact = [index for index in usable if index.level == level]
            return rng.choice(exact if exact and rng.random() < 0.5 else usable)
        a, b = self.index(scope, level, depth - 1), self.index(scope, level, depth - 1)
        k = rng.choice([1, 2, 2, 3, 4, 4, 5, 7, 8, 16, 16, 17, 31, 32, 32, 33, 64])
        text, bound = rng.choice(
            [
                (f"({a.text} + {b.text})", a.bound + b.bound),
                (f"({a.text} - {b.text})", a.bound + b.bound),
                (f"({a.text} * {k} + {b.text})", a.bound * k + b.bound),
                (f"({a.text} * {b.text})", a.bound * b.bound),
                (f"({a.text} + {k})", a.bound + k),
                (f"({a.text} - {k})", a.bound + k),
                (f"({k} - {a.text})", a.bound + k),
                (f"({a.text} * {k})", a.bound * k),
                (f"({a.text} / {k})", a.bound),
                (f"({a.text} % {k})", k),
                (f"(i32)((u32){a.text} % {k})", k),
                (f"({a.text} >> {k % 6})", a.bound),
                (f"({a.text} & {k - 1})", k),
                (f"({a.text} & ~{k - 1})", 2 * (a.bound + k)),
                (f"({a.text} {rng.choice('^|')} {k})", 2 * (a.bound + k)),
                (f"{rng.choice(['min', 'max'])}({a.text}, {b.text})", max(a.bound, b.bound)),
                (f"abs({a.text} - {k})", a.bound + k),
                (f"(i32)((u32){a.text} % 256 > {k} ? (u32){a.text} % 256 - {k} : 0)", 256),
                (f"({a.text} >= {k} ? {2 * k} - {a.text} : {a.text})", a.bound + 2 * k),
                (f"({a.text} & (three * {k} + {rng.choice([-1, 4, 15])}))", 3 * k + 15),
                (f"({a.text} < {k} ? (i32)(words[{b.text} * 0] % 2) : {a.text} - 1)", a.bound + 1),
                (f"(i32)({rng.choice(['i8', 'u8'])})({a.text} + {rng.choice([100, 120, 240, 250])})", 255),
                (f"(i32)({rng.choice(['i16', 'u16'])})({a.text} + {rng.choice([32750, 65520])})", 65535),
            ]
        )
        return Index(optional(text, "1"), max(bound, 1), level) if bound < REACH else a

    def subscript(self, scope: Scope, level: Level, count: int, depth: int) -> str:
        """From 0 to `count` - 1."""
        kind = self.rng.random()
        if kind < 0.2:
            return str(self.rng.randrange(count))
        level = self.rng.choice([level, level, Level.BLOCK])
        inner = self.index(scope, level, 1).text if kind < 0.8 else self.value(scope, level, "u32", depth - 1)
        return f"((u32){inner} % {count})"

    def element(self, scope: Scope, level: Level, array: Array, depth: int = 1) -> str:
        if array.count >= 4 and array.element.endswith("@]") and self.rng.random() < 0.2:
            # A pointer that varies, and then an index of its own.
            start, offset = (self.subscript(scope, level, array.count // 2, depth) for _ in range(2))
            return f"(&{array.element.replace('@', start)})[{offset}]"
        return array.element.replace("@", self.subscript(scope, level, array.count, depth))

    def condition(self, scope: Scope, level: Level, depth: int = 2) -> str:
        rng = self.rng
        relation, kind = rng.choice(["<", "<", "<=", ">", ">=", "==", "!="]), rng.random()
        if kind < 0.15 and depth > 0:
            left, right = self.condition(scope, level, depth - 1), self.condition(scope, level, depth - 1)
            text = f"({left} {rng.choice(['&&', '||', '!='])} {right})"
        elif kind < 0.5:
            index = self.index(scope, level, 1)
            limit = rng.choice([str(rng.randint(0, min(index.bound, 70))), self.index(scope, level, 1).text])
            cast = rng.choice(["", "", "(u32)", "(i64)"])
            text = f"({cast}{index.text} {relation} {cast}{limit})"
        elif kind < 0.8:
            text = f"({self.value(scope, level, 'u32', depth - 1)} % {rng.choice([2, 3, 4, 7, 29])} == 0)"
        else:
            type_ = rng.choice(TYPES)
            left, right = self.value(scope, level, type_, depth - 1), self.value(scope, level, type_, depth - 1)
            text = f"({left} {relation} {right})"
        return optional(text, "true")

    def value(self, scope: Scope, level: Level, type_: str, depth: int = 2) -> str:
        rng = self.rng
        kind = rng.random()
        if depth <= 0 or kind < 0.15:
            text = self.leaf(scope, level, type_)
        elif kind < 0.4:
            text = self.load(scope, level, depth)
        elif kind < 0.47:
            text = self.value(scope, level, rng.choice(TYPES), depth - 1)
        else:
            a, b = self.value(scope, level, type_, depth - 1), self.value(scope, level, type_, depth - 1)
            if kind < 0.55:
                text = f"({self.condition(scope, level, depth - 1)} ? {a} : {b})"
            else:
                text = self.arithmetic(type_, a, b)
        return optional(f"({type_}){text}", f"({type_})1")

    def leaf(self, scope: Scope, level: Level, type_: str) -> str:
        rng = self.rng
        variables = [variable for variable in scope.variables if variable.level <= level]
        kind = rng.random()
        if variables and kind < 0.6:
            return rng.choice([v for v in variables if v.type == type_ and kind < 0.3] or variables).name
        if kind < 0.85:
            return self.index(scope, level, 1).text
        return str(rng.choice([0, 1, 3, 31, 127, 255, 65535, 2**31 - 1, 2**32 - 1, rng.getrandbits(40)]))

    def load(self, scope: Scope, level: Level, depth: int) -> str:
        rng = self.rng
        arrays = scope.boards + (scope.own_arrays if level == Level.THREAD else ())
        if arrays and rng.random() < 0.5:
            return self.element(scope, level, rng.choice(arrays), depth)
        source = rng.choice(
            [
                "words[@]",
                "words[@]",
                "reals[@]",
                f"((const {rng.choice(INTEGERS)}*)words)[@]",
                f"((const Record*)words)[@].{rng.choice(['tag', 'count', 'pair[1]', 'total'])}",
                f"fold(((const {rng.choice(['uint2', 'uint3', 'uint4', 'uchar4'])}*)words)[@])",
                f"((const float4*)reals)[@].{rng.choice('xyzw')}",
            ]
        )
        index, kind = self.index(scope, level).text, rng.random()
        if kind < 0.55:
            return source.replace("@", rng.choice(["", "", "(i64)"]) + index)
        if kind < 0.65:
            return source.replace("@", f"{self.value(scope, level, 'u32', depth - 1)} % {REACH}")
        # A sum with `almost_...` wraps around within a warp, and its guard admits only the lanes beyond that point.
        subscript, guard = rng.choice(
            [
                ("(u32)i", "i >= 0"),
                ("(u32)i - 1", "i > 0"),
                ("almost_2_32 + i", f"almost_2_32 + i < {REACH}"),
                ("(i32)(almost_2_31 + i) + 2147483648ll", "(i32)(almost_2_31 + i) < 0"),
            ]
        )
        return f"[&](i32 i) {{ return {guard} ? {source.replace('@', subscript)} : 0; }}({index})"

    def arithmetic(self, type_: str, a: str, b: str) -> str:
        rng = self.rng
        if type_.startswith("f"):
            # Adding zero hides which zero fmin and fmax chose.
            forms = [f"({a} {operator} {b})" for operator in "+-+*/"]
            forms += [f"({name}({a}, {b}) + 0)" for name in ("fmin", "fmax")]
            return rng.choice([*forms, f"fma({a}, ({type_})0.3, {b})", f"sqrt(fabs({a}))", f"floor({a})"])
        wide, bits = ("u64", 64) if type_.endswith("64") else ("u32", 32)
        return rng.choice(
            [
                *(f"(({wide}){a} {operator} ({wide}){b})" for operator in "+++--**^^&|"),
                f"(({wide}){a} << ({b} & {bits - 1}))",
                f"({a} >> ({b} & {bits - 1}))",
                f"({a} {rng.choice('/%')} {rng.choice([3, 7, 16, 1000])})",
                f"{rng.choice(['quotient', 'modulus', 'min', 'max'])}({a}, {b})",
                f"{rng.choice(['__popc', '__clz', '__brev', '__ffs', '__popcll'])}({a})",
                f"__umulhi({a}, {b})",
            ]
        )
