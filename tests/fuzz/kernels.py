"""Random kernels that end, and have no data races, whatever order their threads run in.

Barriers appear only on paths that the whole block takes, and warp functions only on paths that all the lanes of their
mask take. Those rules, and the ownership of memory, still hold when any part marked as optional is simplified.
"""

import itertools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from expressions import TYPES, Array, Expressions, Index, Level, Scope, Variable
from reducible import optional

Shape = tuple[int, int, int]

WHOLE_WARPS: list[Shape] = [(32, 1, 1), (64, 1, 1), (96, 1, 1), (128, 1, 1), (256, 1, 1), (1024, 1, 1), (16, 16, 1)]
WHOLE_WARPS += [
    (8, 8, 1),
    (32, 2, 1),
    (32, 3, 1),
    (32, 8, 1),
    (64, 2, 2),
    (16, 2, 3),
    (4, 4, 4),
    (12, 8, 1),
    (1, 64, 1),
]
PARTIAL_WARPS: list[Shape] = [(1, 1, 1), (7, 1, 1), (33, 1, 1), (48, 1, 1), (100, 1, 1), (5, 3, 7), (16, 3, 1)]
PARTIAL_WARPS += [(8, 5, 1), (17, 9, 1), (40, 3, 1), (2, 2, 2), (8, 2, 3)]
GRIDS: list[Shape] = [(1, 1, 1), (2, 1, 1), (5, 1, 1), (2, 3, 1), (1, 2, 2)]
# These must agree with harness.hpp.
SLOTS, OUTPUTS, COUNTERS = 4, 3, 16
ATOMICS = {"Add": "add", "Max": "max", "Min": "min", "Or": "either", "Xor": "differ"}


@dataclass(frozen=True)
class Jump:
    """A statement that leaves a construct. The threads of `level` must take it together."""

    statement: str
    level: Level


@dataclass(frozen=True)
class Path:
    """What is known at a point in a kernel."""

    scope: Scope
    level: Level = Level.BLOCK
    # The lanes that surely are here together, if any.
    mask: str | None = "kAllLanes"
    jumps: tuple[Jump, ...] = ()
    depth: int = 0

    def enter(self, level: Level, *jumps: Jump) -> "Path":
        """The path inside a construct that only the threads of `level` go through together."""
        shadowed = {jump.statement for jump in jumps}
        outer = tuple(jump for jump in self.jumps if jump.level >= level and jump.statement not in shadowed)
        mask = None if level == Level.THREAD else self.mask
        return Path(self.scope, max(self.level, level), mask, outer + jumps, self.depth + 1)

    def with_index(self, index: Index) -> "Path":
        return replace(self, scope=self.scope.with_index(index))


class KernelWriter:
    """Writes the kernel for one seed, with the host code that launches it."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.rng = rng = random.Random(seed)
        self.expressions = Expressions(rng)
        self.numbers = itertools.count()
        self.statements_left = rng.choice([6, 12, 20, 30])
        # Kernels differ in which features they have at all, since the compiler treats each kind differently.
        self.has_barriers, self.has_warp_functions, self.has_atomics = (rng.random() < p for p in (0.55, 0.45, 0.4))
        self.exit_level = rng.choice([Level.BLOCK, Level.WARP, Level.THREAD, Level.THREAD])
        self.blocks = rng.sample(WHOLE_WARPS + rng.choice([[], PARTIAL_WARPS]), 4)
        self.most_threads = max(map(math.prod, self.blocks))
        self.warps_are_whole = self.exit_level < Level.THREAD and all(block in WHOLE_WARPS for block in self.blocks)
        self.declarations: list[str] = []
        # Either every atomic on a counter has its result used or none has, since only all of them together add up.
        self.followed_atomics = rng.sample(list(ATOMICS), 2)
        self.favourite_type = rng.choice(TYPES)

    def write(self) -> str:
        scope = self.declare()
        path = Path(scope, jumps=(Jump("result = mix(result, 1);\nreturn;", self.exit_level),))
        body = ""
        while self.statements_left > 0:
            body += self.statement(path)
        body += "".join(optional(f"result = mix(result, {variable.name});\n") for variable in scope.variables)
        for array in scope.own_arrays:
            element = array.element.replace("@", "k")
            body += optional(f"for (i32 k = 0; k < {array.count}; ++k) result = mix(result, {element});\n")
        name = f"kernel_{self.seed}"
        launches = ""
        shown = self.rng.choice(["+", "opaque"])
        for block in self.blocks:
            # The compiler may specialise on a shape or an argument that it can see at the launch.
            shape = self.rng.choice(["dim3{}", "opaque(dim3{})"]).format(block)
            launches += optional(f"FUZZ_LAUNCH({name}, dim3{self.rng.choice(GRIDS)}, {shape}, {shown});\n")
        declarations = "".join(self.declarations)
        return f"FUZZ_KERNEL({name}) {{\n{declarations}{body}}}\nFUZZ_CASE({name}) {{\n{launches}}}\n"

    # Declarations.

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self.numbers)}"

    def array_type(self) -> str:
        """Often the same, so that one pointer can lead into several arrays."""
        return self.rng.choice([self.favourite_type, self.rng.choice(TYPES)])

    def add_declaration(self, name: str, text: str) -> None:
        self.declarations.append(f"{text}  // declares {name}\n")

    def declare(self) -> Scope:
        rng = self.rng
        scope = Scope(self.declare_indices())
        self.declarations.append("u64& result = results[id];\n")
        for level in [Level.BLOCK, Level.WARP, *rng.choices(list(Level), [1, 1, 5], k=rng.randint(1, 5)), Level.THREAD]:
            variable = Variable(self.name("v"), rng.choice(TYPES), level)
            start = self.expressions.value(scope, level, variable.type, 1)
            self.add_declaration(variable.name, f"{variable.type} {variable.name} = {start};")
            scope = replace(scope, variables=(*scope.variables, variable))
        own = [self.declare_output(number) for number in range(rng.randint(1, OUTPUTS))]
        own += [self.declare_private_array() for _ in range(rng.choice([0, 0, 1, 2]))]
        if rng.random() < 0.25:
            own.append(self.declare_own_shared_array())
        boards = tuple(self.declare_board(number) for number in range(rng.randint(1, 2) * self.has_barriers))
        if self.has_warp_functions:
            self.add_declaration("posts", f"__shared__ u32 posts[{self.most_threads + 32}];")
        if self.has_barriers and self.has_atomics:
            self.declare_shared("tallies", "u32", COUNTERS, f"__shared__ u32 tallies[{COUNTERS}];")
        return replace(scope, own_arrays=tuple(own), boards=boards)

    def declare_indices(self) -> tuple[Index, ...]:
        blocks, threads = max(map(math.prod, GRIDS)), self.most_threads
        x, y, z = (max(block[axis] for block in self.blocks) for axis in range(3))
        rank = "threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)"
        flat = y == z == 1
        for name, text in [
            ("threads", "blockDim.x * blockDim.y * blockDim.z"),
            ("block", "blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z)"),
            ("total", "threads * gridDim.x * gridDim.y * gridDim.z"),
            ("t", "threadIdx.x" if flat else rank),
            ("id", "block * threads + t"),
        ]:
            self.add_declaration(name, f"const i32 {name} = {text};")
        return (
            Index("block", blocks, Level.BLOCK),
            Index("(i32)blockIdx.x", blocks, Level.BLOCK),
            Index("(i32)blockDim.x", x, Level.BLOCK),
            Index("three", 3, Level.BLOCK),
            Index("(t / 32)", threads // 32 + 1, Level.WARP),
            Index("t", threads, Level.THREAD),
            Index("id", blocks * threads, Level.THREAD),
            Index("(t % 32)", 32, Level.THREAD),
            Index("(i32)threadIdx.x", x, Level.THREAD),
            Index("(i32)threadIdx.y", y, Level.THREAD),
            Index("(i32)threadIdx.z", z, Level.THREAD),
            Index("(i32)(threadIdx.x / 32)", x, Level.THREAD),
            Index("(i32)(blockIdx.x * blockDim.x + threadIdx.x)", blocks * x, Level.THREAD),
            Index("(i32)(blockIdx.y * blockDim.y + threadIdx.y)", blocks * y, Level.THREAD),
        )

    def permuted_rank(self) -> str:
        """A different number below `threads` for each thread."""
        transposed = "(threadIdx.y + blockDim.y * (threadIdx.x + blockDim.x * threadIdx.z))"
        return self.rng.choice(["t", "t", "(threads - 1 - t)", "((t + three) % threads)", transposed])

    def declare_output(self, number: int) -> Array:
        rng = self.rng
        type_, owner = self.array_type(), rng.choice(["id", "(u32)id", f"(block * threads + {self.permuted_rank()})"])
        base, count = f"(({type_}*)outputs.data[{number}])", rng.randint(1, SLOTS)
        return rng.choice(
            [
                Array(f"{base}[{owner} * {count} + @]", type_, count),
                Array(f"{base}[@ * total + {owner}]", type_, count),
                Array(f"((Record*)outputs.data[{number}])[{owner}].pair[@]", "i16", 2),
            ]
        )

    def declare_private_array(self) -> Array:
        name, type_, count = self.name("own"), self.array_type(), self.rng.choice([2, 3, 4, 8, 13, 40])
        self.add_declaration(name, f"{type_} {name}[{count}]; for (i32 k = 0; k < {count}; ++k) {name}[k] = t + k;")
        return Array(f"{name}[@]", type_, count)

    def declare_own_shared_array(self) -> Array:
        name, type_ = self.name("mine"), self.array_type()
        element = self.rng.choice([f"{name}[t * 2 + @]", f"{name}[@ * threads + t]"])
        fill = f"{element.replace('@', '0')} = {element.replace('@', '1')} = t;"
        self.add_declaration(name, f"__shared__ {type_} {name}[{2 * self.most_threads}]; {fill}")
        return Array(element, type_, 2)

    def declare_shared(self, name: str, type_: str, count: int, declaration: str) -> None:
        fill = f"for (i32 k = t; k < {count}; k += threads) {name}[k] = ({type_})k; __syncthreads();"
        self.add_declaration(name, f"{declaration} {fill}")

    def declare_board(self, number: int) -> Array:
        name, type_, count = self.name("board"), self.rng.choice(TYPES), self.most_threads
        dynamic = number == 0 and self.rng.random() < 0.3
        declaration = f"extern __shared__ {type_} {name}_{type_}[]; {type_}* {name} = {name}_{type_};"
        self.declare_shared(name, type_, count, declaration if dynamic else f"__shared__ {type_} {name}[{count}];")
        return Array(f"{name}[@]", type_, count)

    # Statements.

    def statement(self, path: Path) -> str:
        self.statements_left -= 1
        kinds: list[tuple[Callable[[Path], str], float]] = [(self.assign, 5), (self.store, 3), (self.observe, 1)]
        kinds += [(self.store_from_one_thread, 0.3), (self.store_through_pointer, 0.3), (self.call, 0.2)]
        kinds += [(self.field_by_field, 1), (self.read_struct, 0.7)]
        if path.depth < 4 and self.statements_left > 0:
            kinds += [(self.branch, 3), (self.loop, 3), (self.switch, 0.8), (self.skippable, 0.7)]
            kinds += [(self.loop_with_two_entries, 0.4), (self.strided_loop, 0.6), (self.coordinates, 1.5)]
        if path.jumps:
            kinds += [(self.jump, 0.5 + len(path.jumps) * 0.7), (self.choice_past_jump, 0.6)]
        if self.has_atomics:
            kinds.append((self.atomic, 2))
        if self.has_barriers and path.level == Level.BLOCK:
            kinds += [(self.publish, 4), (self.barrier, 1.5), (self.tree_reduction, 0.7), (self.butterflies, 1)]
        if self.has_warp_functions and path.mask:
            kinds += [(self.shuffle, 3), (self.vote, 2), (self.warp_exchange, 0.7), (self.subgroup, 1)]
        (kind,) = self.rng.choices([kind for kind, _ in kinds], [weight for _, weight in kinds])
        return optional(kind(path))

    def body(self, path: Path) -> str:
        return "".join(self.statement(path) for _ in range(self.rng.randint(1, 3 if self.statements_left > 0 else 1)))

    def pick_level(self) -> Level:
        """For a branch or a loop. Uniform ones are where barriers and warp functions can go."""
        return self.rng.choices(list(Level), [2 + 3 * self.has_barriers, 1 + 2 * self.has_warp_functions, 4])[0]

    def update(self, path: Path, value: str, level: Level = Level.THREAD) -> str:
        """Folds `value`, on which the threads of `level` agree, into some variable."""
        target = self.rng.choice([v for v in path.scope.variables if v.level >= max(level, path.level)])
        return f"{target.name} = ({target.type})mix({target.name}, {value});\n"

    def any_value(self, path: Path, type_: str, depth: int = 1) -> str:
        return self.expressions.value(path.scope, Level.THREAD, type_, depth)

    def assign(self, path: Path) -> str:
        target = self.rng.choice([variable for variable in path.scope.variables if variable.level >= path.level])
        value = self.expressions.value(path.scope, self.rng.choice([target.level] * 3 + [Level.BLOCK]), target.type)
        if self.rng.random() < 0.6:
            value = f"({target.type}){self.expressions.arithmetic(target.type, target.name, value)}"
        return f"{target.name} = {value};\n"

    def observe(self, path: Path) -> str:
        return f"result = mix(result, {self.any_value(path, self.rng.choice(TYPES))});\n"

    def store(self, path: Path) -> str:
        array = self.rng.choice(path.scope.own_arrays)
        element = self.expressions.element(path.scope, Level.THREAD, array)
        return f"{element} = canonical({self.any_value(path, array.type, 2)});\n"

    def store_from_one_thread(self, path: Path) -> str:
        number, writer = self.rng.choice(list(enumerate(["0", "0", "5", "threads - 1"])))
        slot = f"results[total + block * 4 + {number}]"
        return f"if (t == {writer}) {slot} = mix({slot}, {self.any_value(path, 'u32')});\n"

    def store_through_pointer(self, path: Path) -> str:
        """The pointer may be to private, shared or global memory, and differently so in each lane."""
        first = self.rng.choice(path.scope.own_arrays)
        second = self.rng.choice([array for array in path.scope.own_arrays if array.type == first.type])
        choices = [self.expressions.element(path.scope, Level.THREAD, array) for array in (first, second)]
        condition = self.expressions.condition(path.scope, Level.THREAD)
        return f"*({condition} ? &{choices[0]} : &{choices[1]}) = canonical({self.any_value(path, first.type)});\n"

    def field_by_field(self, path: Path) -> str:
        """Neighbouring elements in any order, which the compiler may join into one access."""
        array, text = self.rng.choice(path.scope.own_arrays), ""
        fields = [field % array.count for field in range(self.rng.randint(2, 5))]
        for field in self.rng.choice([fields, self.rng.sample(fields, len(fields))]):
            element, other = (array.element.replace("@", str(k)) for k in (field, self.rng.choice(fields)))
            value = self.rng.choice([element, other, self.any_value(path, array.type, 0)])
            text += optional(f"{element} = ({array.type})mix({value}, {field});\n")
        return text

    def read_struct(self, path: Path) -> str:
        type_, size = self.rng.choice(TYPES), self.rng.randint(2, 11)
        index = self.expressions.subscript(path.scope, Level.THREAD, 2048, 1)
        start = f"{self.rng.choice([f'(i32){index}', 't', 'id', '(threads - t)'])} * {size}"
        fields = self.rng.sample(range(size), self.rng.choice([size, self.rng.randint(2, size)]))
        return "".join(self.update(path, f"((const {type_}*)words)[{start} + {field}]") for field in fields)

    def call(self, path: Path) -> str:
        return self.update(path, f"collatz_steps({self.any_value(path, 'u8')})")

    # Control flow.

    def branch(self, path: Path) -> str:
        level = self.pick_level()
        text = f"if ({self.expressions.condition(path.scope, level)}) {{\n{self.body(path.enter(level))}}}"
        if self.rng.random() < 0.45:
            text += f" else {{\n{self.body(path.enter(level))}}}"
        return text + "\n"

    def jump(self, path: Path) -> str:
        jump = self.rng.choice(path.jumps)
        level = self.rng.choice([jump.level, jump.level, Level.BLOCK])
        rare = self.expressions.value(path.scope, level, "u32", 1)
        condition = self.expressions.condition(path.scope, level, 1)
        return f"if ({condition} && {rare} % {self.rng.choice([2, 3, 5])} == 1) {{\n{jump.statement}\n}}\n"

    def choice_past_jump(self, path: Path) -> str:
        """A block so short that it runs without a test for lanes, and that a uniform branch may avoid."""
        name, loaded = self.name("chosen"), self.expressions.load(path.scope, Level.THREAD, 1)
        avoids, tests = (self.expressions.condition(path.scope, Level.BLOCK, 1) for _ in range(2))
        other = f"if ({tests}) {{\n{self.jump(path)}}}\n{name} = t * t + 7;\n"
        choice = f"u64 {name};\nif ({avoids}) {{\n{name} = bits_of({loaded});\n}} else {{\n{other}}}\n"
        return f"{{\n{choice}{self.update(path, name)}}}\n"

    def trip_count(self, path: Path, level: Level) -> str:
        """At most 7."""
        varied = f"(i32)({self.expressions.value(path.scope, level, 'u32', 1)} % {self.rng.choice([4, 5, 8])})"
        return self.rng.choice([varied, varied, "three", str(self.rng.randint(1, 5))])

    def loop(self, path: Path) -> str:
        level, i = self.pick_level(), self.name("n")
        # A loop with a uniform count may still have divergent exits.
        count = self.trip_count(path, self.rng.choice([level, level, Level.BLOCK]))
        inner = path.enter(level, Jump("break;", level), Jump("continue;", level))
        inner = inner.with_index(Index(i, 8, inner.level))
        body = self.body(inner)
        go_on = self.expressions.condition(inner.scope, level, 1)
        return self.rng.choice(
            [
                f"for (i32 {i} = 0; {i} < {count}; ++{i}) {{\n{body}}}\n",
                f"for (i32 {i} = 0, end = {count}; {i} < end; ++{i}) {{\n{body}}}\n",
                f"for (i32 {i} = {count}; {i} > 0; {i} /= 2) {{\n{body}}}\n",
                f"{{\ni32 {i} = 0;\nwhile (++{i} < 5 && {go_on}) {{\n{body}}}\n{self.update(path, i, level)}}}\n",
                f"{{\ni32 {i} = 0;\ndo {{\n{body}}} while (++{i} < {count});\n{self.update(path, i, level)}}}\n",
            ]
        )

    def strided_loop(self, path: Path) -> str:
        """Over the grid or the block. Element i belongs to one thread, since every such loop of a kind deals alike."""
        i = self.name("n")
        start, step, element = self.rng.choice(
            [("id", "total", f"swept[{i}]"), ("t", "threads", f"swept[4 * total + 4 * block * threads + {i}]")]
        )
        end = self.rng.choice([f"{step} * 3", f"{step} * 2 + {step} / 3", f"{step} - 1", f"min({step} * 4, 100)"])
        inner = path.enter(Level.THREAD, Jump("break;", Level.THREAD), Jump("continue;", Level.THREAD))
        inner = inner.with_index(Index(f"(i32){i}", 4 * 6 * self.most_threads, Level.THREAD))
        update = f"{element} = {element} * 3 + {self.any_value(inner, 'u32')};\n"
        type_ = self.rng.choice(["i32", "i32", "u32", "i64"])
        return f"for ({type_} {i} = {start}; {i} < {end}; {i} += {step}) {{\n{update}{self.body(inner)}}}\n"

    def coordinates(self, path: Path) -> str:
        """Cuts a flat index in two. It may change sign, or wrap, within a warp."""
        rng = self.rng
        row, column = self.name("row"), self.name("column")
        type_, flat = rng.choice(
            [
                (rng.choice(["i32", "u32", "i64"]), rng.choice(["id", "t", "2 * id + 1", "id - 45"])),
                (rng.choice(["i32", "u32"]), rng.choice(["almost_2_31 + id", "almost_2_32 + id"])),
            ]
        )
        width = rng.choice(["three", "three * 11", "three * 24", "three * 50", "40", "70", "100"])
        inner = path.with_index(Index(row, 64, Level.THREAD)).with_index(Index(column, 150, Level.THREAD))
        inner = replace(inner, depth=path.depth + 1)
        read = self.update(inner, f"words[{row} * 200 + {column}]")
        return (
            f"{{\nconst i32 {row} = (i32)(({type_})({flat}) / ({type_})({width}) % 64);\n"
            f"const i32 {column} = (i32)(({type_})({flat}) % ({type_})({width}));\n{read}{self.body(inner)}}}\n"
        )

    def switch(self, path: Path) -> str:
        level = self.pick_level()
        inner = path.enter(level, Jump("break;", level))
        text = f"switch ({self.expressions.value(path.scope, level, 'u32', 1)} % 6) {{\n"
        labels = [f"case {number}" for number in range(6)] + ["default"]
        for label in self.rng.sample(labels, self.rng.randint(2, 4)):
            text += f"{label}: {{\n{self.body(inner)}}}{self.rng.choice([' break;', ' break;', ''])}\n"
        return text + "}\n"

    def skippable(self, path: Path) -> str:
        level, label = self.pick_level(), self.name("skip")
        inner = path.enter(level, Jump(f"goto {label};", level))
        return f"{{\n{self.body(inner)}{self.body(inner)}}}\n{label}:;\n"

    def loop_with_two_entries(self, path: Path) -> str:
        level, i = self.pick_level(), self.name("n")
        inner = path.enter(level)
        return (
            f"{{\ni32 {i} = 0;\nif ({self.expressions.condition(path.scope, level)}) goto middle_{i};\n"
            f"top_{i}: {{\n{self.body(inner)}}}\nmiddle_{i}: {{\n{self.body(inner)}}}\n"
            f"if (++{i} < {self.trip_count(path, level)}) goto top_{i};\n}}\n"
        )

    # Threads of a block working together.

    def barrier(self, path: Path) -> str:
        kind = self.rng.choice(["", "count", "and", "or", "tallies" if self.has_atomics else ""])
        if kind == "tallies":
            tally = f"tallies[{self.expressions.subscript(path.scope, Level.THREAD, COUNTERS, 1)}]"
            return f"__syncthreads();\n{self.update(path, tally)}__syncthreads();\n"
        vote = f"__syncthreads_{kind}({self.expressions.condition(path.scope, Level.THREAD)})"
        return self.update(path, vote if kind == "count" else f"!{vote}", Level.BLOCK) if kind else "__syncthreads();\n"

    def publish(self, path: Path) -> str:
        board = self.rng.choice(path.scope.boards)
        scope = replace(path.scope, boards=tuple(other for other in path.scope.boards if other != board))
        condition, slot = self.rng.choice(
            [
                ("true", self.permuted_rank()),
                (self.expressions.condition(scope, Level.THREAD), self.permuted_rank()),
                ("t == 0", self.expressions.subscript(scope, Level.BLOCK, board.count, 1)),
                ("t % 32 == 0", "t / 32"),
            ]
        )
        value = self.expressions.value(scope, Level.THREAD, board.type)
        return f"__syncthreads();\nif ({condition}) {board.element.replace('@', slot)} = {value};\n__syncthreads();\n"

    def tree_reduction(self, path: Path) -> str:
        board = self.rng.choice(path.scope.boards)
        own, other = board.element.replace("@", "t"), board.element.replace("@", "t + half")
        return (
            f"__syncthreads();\nfor (i32 half = threads / 2; half > 0; half /= 2) {{\n"
            f"if (t < half) {own} = ({board.type})mix({own}, {other});\n__syncthreads();\n}}\n"
        )

    def butterflies(self, path: Path) -> str:
        """Each thread owns a pair of elements, as in a sorting network, an FFT or a tree scan."""
        board = self.rng.choice(path.scope.boards)
        scope = replace(path.scope, boards=())
        low = self.rng.choice(["2 * t - (t & (span - 1))", "t / span * 2 * span + t % span", "span * (2 * t + 1) - 1"])
        low, high, guard = self.rng.choice([(low, "low + span", "true"), ("t", "t ^ span", "low < high")])
        a, b = (board.element.replace("@", place) for place in ("low", "high"))
        steps = self.rng.choice(["span = 1; span < threads; span *= 2", "span = 64; span > 0; span >>= 1"])
        condition = self.rng.choice(["true", "a < b", self.expressions.condition(scope, Level.THREAD)])
        return (
            f"__syncthreads();\nfor (i32 {steps}) {{\nconst i32 low = {low}, high = {high};\n"
            f"if ({guard} && high < threads) {{\nconst {board.type} a = {a}, b = {b};\n"
            f"if ({condition}) {a} = ({board.type})mix(b, span), {b} = a;\n}}\n__syncthreads();\n}}\n"
        )

    def atomic(self, path: Path) -> str:
        """Each counter sees one commutative operation, so its final value is the same in any order."""
        rng = self.rng
        slot = self.expressions.subscript(path.scope, rng.choice(list(Level)), COUNTERS, 1)
        value, kind = self.any_value(path, "u32"), rng.random()
        if kind < 0.15:
            return f"atomicAdd(&counters->reals[{slot}], (f32)({value} % 2));\n"
        if kind < 0.25:
            return f"atomicAdd(&counters->wide[{slot}], {self.any_value(path, 'u64')});\n"
        if kind < 0.3:
            return f"add_by_swapping(&counters->swapped[{slot}], {value});\n"
        if kind < 0.35:
            return f"add_{rng.choice(['after', 'while'])}_locking(&counters->guarded[{slot}], {value});\n"
        name = rng.choice(["Add", *ATOMICS])
        counter = f"counters->words[{list(ATOMICS).index(name)}][{slot}]"
        if kind < 0.55 and self.has_barriers:
            name, counter = "Add", f"tallies[{slot}]"
        if name not in self.followed_atomics:
            return f"atomic{name}(&{counter}, {value});\n"
        # Whatever the order, the changes that the threads saw add up to the whole change.
        return (
            f"{{\nconst u32 operand = {value}, old = atomic{name}(&{counter}, operand);\n"
            f"atomicAdd(&counters->changes, mix(0, {ATOMICS[name]}(old, operand)) - mix(0, old));\n}}\n"
        )

    # Lanes of a warp working together.

    def subgroup(self, path: Path) -> str:
        """Both sides of a divergent branch call warp functions, each with its own mask."""
        side, lanes = self.name("side"), self.name("lanes")
        inner = replace(path.enter(Level.THREAD), mask=lanes, jumps=())
        return (
            f"{{\nconst bool {side} = {self.expressions.condition(path.scope, Level.THREAD)};\n"
            f"const u32 {lanes} = same_side({path.mask}, {side});\n"
            f"if ({side}) {{\n{self.body(inner)}}} else {{\n{self.body(inner)}}}\n}}\n"
        )

    def shuffle(self, path: Path) -> str:
        rng = self.rng
        mode, width = rng.choice(["", "_up", "_down", "_xor"]), rng.choice([32, 32, 32, 16, 8, 2])
        value = self.any_value(path, rng.choice(["u32", "i32", "f32", "f64", "i64"]))
        operand = self.expressions.subscript(path.scope, Level.THREAD, 32, 1)
        if self.warps_are_whole and path.mask == "kAllLanes":
            return self.update(path, f"__shfl{mode}_sync(kAllLanes, {value}, {operand}, {width})")
        return self.update(path, f"present_shfl{mode}({path.mask}, t % 32, {value}, {operand}, {width})")

    def vote(self, path: Path) -> str:
        rng = self.rng
        condition = self.expressions.condition(path.scope, Level.THREAD)
        if rng.random() < 0.1:
            return self.update(path, f"__match_any_sync({path.mask}, {self.any_value(path, 'u32')} % 4)")
        calls = [f"__{name}_sync({path.mask}, {condition})" for name in ("ballot", "ballot", "any", "all")]
        calls.append(f"__reduce_{rng.choice(['add', 'min', 'xor'])}_sync({path.mask}, {self.any_value(path, 'u32')})")
        return self.update(path, rng.choice(calls), Level.WARP)

    def warp_exchange(self, path: Path) -> str:
        source = self.expressions.subscript(path.scope, Level.THREAD, 32, 1)
        return (
            f"{{\nconst u32 present = __ballot_sync({path.mask}, true), source = {source};\n"
            f"posts[t] = {self.any_value(path, 'u32')};\n__syncwarp({path.mask});\n"
            f"{self.update(path, '(present >> source & 1 ? posts[t / 32 * 32 + source] : 0)')}"
            f"__syncwarp({path.mask});\n}}\n"
        )
