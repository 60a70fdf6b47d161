"""Each program is run under a tracer, and its graph must have exactly the calls that happened."""

import runpy
import sys
from textwrap import dedent

import pytest

PRELUDE = "".join(f"def {name}(*_): pass\n" for name in "abc")

PROGRAMS = {
    "assignments in order": "f = a\nf = b\nf()",
    "both branches": "for i in (0, 1):\n  if i: f = a\n  else: f = b\n  f()",
    "a branch that returns": """
        def run(x):
            f = a
            if x:
                f = b
                return
            f()
        run(0)
    """,
    "a value carried round a loop": "f = a\nfor _ in 'xy':\n  f()\n  f = b",
    "break": "for i in 'x':\n  f = a\n  if i: break\n  f = a\nf()",
    "a handler": "f = a\ntry:\n  f()\n  f = b\n  raise KeyError\nexcept KeyError:\n  c()",
    "unpacking": "x, (y, *z) = a, (b, c)\nx()\nz[0]()",
    "a walrus": "(f := a)\nf()",
    "a comprehension's variable stays inside": "f = a\n[f for f in [b]]\nf()",
    "each caller gets its own argument back": "def same(f): return f\nsame(a)\nsame(b)()",
    "star arguments": """
        def inner(f, g, h): g(); h()
        def outer(*args, **kwargs): inner(*args, **kwargs)
        outer(a, b, h=c)
    """,
    "containers": """
        table = {"x": a, "y": b}
        table["x"]()
        found = []
        found.append(c)
        for _, f in enumerate(sorted(found, key=id)): f()
    """,
    "items": "for _, f in {1: a}.items(): f()\n{k: b for k in 'x'}.get('x')()",
    "an overwritten item": "d = {'k': a}\nd['k'] = b\nd['k']()\nd.update({'k': c})\nd['k']()",
    "a registry": """
        HANDLERS = {}
        def register(name):
            def add(f):
                HANDLERS[name] = f
                return f
            return add
        @register("one")
        def one(): a()
        @register("two")
        def two(): pass
        HANDLERS["one"]()
    """,
    "closures do not mix": """
        import functools
        def logged(f):
            @functools.wraps(f)
            def wrapper(*args): return f(*args)
            return wrapper
        @logged
        def first(): return a
        @logged
        def second(): return b
        first()()
        second()
    """,
    "nonlocal and global": """
        def outer():
            f = None
            def change():
                nonlocal f
                global g
                f, g = a, b
            change()
            f()
        outer()
        g()
    """,
    "partial": "from functools import partial\ndef call(f, g): g()\npartial(call, a)(b)",
    "map and key": "list(map(a, [1]))\nmax([1], key=b)",
    "a generator": "def make():\n  yield a\n  yield from [b]\nfor f in make(): f()",
    "cooperative super": """
        class Base:
            def go(self): pass
        class Left(Base):
            def go(self): super().go()
        class Right(Base):
            def go(self): super().go()
        class Both(Left, Right): pass
        Both().go()
        Left().go()
    """,
    "a mixin": """
        class Runs:
            def run(self): self.step(); self.hook()
        class Steps:
            def __init__(self): self.hook = a
            def step(self): pass
        class Job(Runs, Steps): pass
        Job().run()
    """,
    "an abstract method": """
        class Base:
            def run(self): self.step()
            def step(self): raise NotImplementedError
        class Job(Base):
            def step(self): pass
        Job().run()
    """,
    "a fluent method keeps its receiver": """
        class Base:
            def to(self): return self._apply()
            def _apply(self): return self
        class One(Base):
            def go(self): pass
        class Two(Base):
            def go(self): pass
        One().to().go()
    """,
    "private names": """
        class Base:
            def __step(self): pass
            def run(self): self.__step()
        class Job(Base):
            def __step(self): pass
        Job().run()
    """,
    "properties and descriptors": """
        class Field:
            def __get__(self, owner, kind): return a
            def __set__(self, owner, value): pass
        class Box:
            field = Field()
            @property
            def size(self): return b
            @size.setter
            def size(self, value): value()
        box = Box()
        box.field(); box.field = 1
        box.size(); box.size = c
    """,
    "attribute hooks": """
        class Box:
            def __init__(self): self.size = 1
            def __setattr__(self, name, value): object.__setattr__(self, name, value)
            def __getattr__(self, name): return a
            def read(self): return self.size
        Box().missing()
        Box().read()
    """,
    "operators": """
        class N:
            def __add__(self, other): return self
            def __rmul__(self, other): return self
            def __neg__(self): return self
            def __lt__(self, other): return True
            def __contains__(self, item): return True
            def __len__(self): return 1
            def __getitem__(self, key): return a
            def __setitem__(self, key, value): pass
            def __delitem__(self, key): pass
            def __str__(self): return ""
            def __sub__(self, other): pass
        n = -(2 * N())
        n += 1
        n < 1, 1 in n, n[0](), f"{n}"
        n[0] = 1
        del n[0]
        if n: pass
    """,
    "with": """
        class Open:
            def __enter__(self): return a
            def __exit__(self, *_): pass
        with Open() as f: f()
    """,
    "records of functions": """
        from typing import Callable, NamedTuple
        class Pair(NamedTuple):
            init: Callable
            update: Callable
        Pair(a, b).update()
        init, _ = Pair(c, a)
        init()
    """,
    "class creation": """
        class Meta(type):
            def __instancecheck__(cls, other): return False
        class Base(metaclass=Meta):
            def __init_subclass__(cls): pass
            def __new__(cls): return super().__new__(cls)
        class Job(Base): pass
        isinstance(Job(), Base)
    """,
    "getattr": """
        class Visitor:
            def visit(self, kind): getattr(self, "on_" + kind)(); getattr(self, "done")()
            def on_name(self): pass
            def done(self): pass
            def unused(self): pass
        Visitor().visit("name")
    """,
    "a method patched in": "class Job: pass\nJob.run = a\nJob().run()",
    "match": """
        class Job:
            def __init__(self): self.run = a
        match Job():
            case Job(run=f): f()
    """,
    "a value known only by isinstance": """
        class Job:
            def run(self): pass
        def handle(x):
            if not isinstance(x, Job): return
            x.run()
        handle(eval("Job()"))
    """,
    "a module's function by name": """
        def run(name): globals()[name]()
        def on_start(): pass
        def on_stop(): pass
        def notify(event): globals()[f"on_{event}"]()
        run("a")
        notify("start")
    """,
    "a descriptor that knows its name": """
        class Field:
            def __set_name__(self, owner, name): pass
            def __get__(self, box, kind): pass
            def __set__(self, box, value): self.check()
            def __delete__(self, box): pass
        class Positive(Field):
            def check(self): pass
        class Box:
            size = Positive()
            def __init__(self): self.size = 1
            def read(self): return self.size
            def clear(self): del self.size
        box = Box()
        box.read(); box.clear()
        Box.size
    """,
    "descriptors as decorators": """
        class lazy:
            def __init__(self, compute): self.compute = compute
            def __get__(self, box, kind): return self.compute(box)
        class Box:
            @lazy
            def first(self): return a
            @lazy
            def second(self): return b
        def one(): Box().first()
        def two(): Box().second()
        one(); two()
    """,
    "a descriptor that binds": """
        import functools
        class Counted:
            def __init__(self, f): self.f = f
            def __get__(self, job, kind): return functools.partial(self.run, job)
            def run(self, job): return self.f(job)
        class Job:
            @Counted
            def go(self): return a
        Job().go()()
    """,
    "a descriptor put in later": """
        class Field:
            def __get__(self, box, kind): return a
        class Box: pass
        Box.size = Field()
        Box().size()
    """,
    "a base class wraps one method": """
        def logged(f):
            def wrapper(self): return f(self)
            return wrapper
        class Base:
            def __init_subclass__(cls): cls.run = logged(cls.run)
        class Job(Base):
            def run(self): return a
            def rest(self): pass
        class Task(Base):
            def run(self): return b
        def first(): Job().run(); Job().rest()
        def second(): Task().run()
        first(); second()
    """,
    "a base class wraps what a subclass defines": """
        class Base:
            def __init_subclass__(cls):
                if "run" in cls.__dict__:
                    original = cls.__dict__["run"]
                    def wrapper(self): original(self)
                    cls.run = wrapper
            def start(self): self.run()
        class Job(Base):
            def run(self): pass
        Job().start()
    """,
    "a base class wraps the methods that it lists": """
        def logged(f):
            def wrapper(self): f(self)
            return wrapper
        class Base:
            def __init_subclass__(cls):
                for name in ("run", "stop"):
                    setattr(cls, name, logged(getattr(cls, name)))
        class Job(Base):
            def run(self): pass
            def stop(self): pass
            def rest(self): pass
        job = Job()
        job.run(); job.stop(); job.rest()
    """,
    "a base class wraps every method": """
        def logged(f):
            def wrapper(self): return f(self)
            return wrapper
        class Base:
            def __init_subclass__(cls):
                for name, member in list(vars(cls).items()):
                    if callable(member): setattr(cls, name, logged(member))
            def plain(self): pass
        class Job(Base):
            def __call__(self): self.run()()
            def run(self): self.plain(); return a
        Job()()
    """,
    "a base class wraps the constructor": """
        class Base:
            def __init_subclass__(cls):
                original = cls.__init__
                def checked(self): original(self); a()
                cls.__init__ = checked
        class Job(Base):
            def __init__(self): pass
        Job()
    """,
    "a class decorator wraps methods": """
        def logged(f):
            def wrapper(self): f(self)
            return wrapper
        def traced(cls):
            cls.run = logged(cls.run)
            return cls
        @traced
        class Job:
            def run(self): pass
        class Task:
            def run(self): pass
        Job().run(); Task().run()
    """,
    "a metaclass wraps methods": """
        def logged(f):
            def wrapper(self): f(self)
            return wrapper
        class Meta(type):
            def __init__(cls, name, bases, members):
                cls.run = logged(cls.run)
        class Job(metaclass=Meta):
            def run(self): pass
        Job().run()
    """,
    "a metaclass wraps the members that it is given": """
        def logged(f):
            def wrapper(self): f(self)
            return wrapper
        class Meta(type):
            def __new__(meta, name, bases, members):
                for key, member in list(members.items()):
                    if callable(member): members[key] = logged(member)
                return super().__new__(meta, name, bases, members)
        class Job(metaclass=Meta):
            def run(self): pass
        Job().run()
    """,
    "subclasses that register themselves": """
        class Base:
            known = {}
            def __init_subclass__(cls, key): Base.known[key] = cls
        class Job(Base, key="job"):
            def __init__(self): pass
            def run(self): pass
        Base.known["job"]().run()
    """,
    "chains of transformations do not mix": """
        from typing import Callable, NamedTuple
        class Rule(NamedTuple):
            init: Callable
            update: Callable
        def scale():
            def update(): pass
            return Rule(a, update)
        def clip():
            def update(): pass
            return Rule(b, update)
        def masked(inner: Rule) -> Rule:
            def update(): inner.update()
            return Rule(inner.init, update)
        def chain(*rules: Rule) -> Rule:
            inits, updates = zip(*rules)
            def update():
                for each in updates: each()
            return Rule(inits[0], update)
        def first(): masked(scale()).init()
        def second(): masked(clip()).init()
        def third(): chain(masked(scale()), masked(clip()), clip()).update()
        first(); second(); third()
    """,
    "objects that wrap functions do not mix": """
        class Timed:
            def __init__(self, f): self.f = f
            def __call__(self): return self.f()
        @Timed
        def first(): return a
        @Timed
        def second(): return b
        def one(): first()()
        def two(): second()()
        one(); two()
    """,
}


def calls_made(file):
    made = set()

    def name(frame):
        qualified = frame.f_code.co_qualname.replace(".<locals>", "")
        return "main" if qualified == "<module>" else f"main.{qualified}"

    def note(frame, event, _):
        code = frame.f_code
        is_function = code.co_flags & 1 and not code.co_name.startswith("<")
        if is_function and code.co_filename == frame.f_back.f_code.co_filename == str(file):
            made.add((name(frame.f_back), name(frame)))

    before = sys.gettrace()
    sys.settrace(note)
    try:
        runpy.run_path(str(file))
    finally:
        sys.settrace(before)
    return made


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_graph_has_exactly_the_calls_that_happen(program, script, tmp_path):
    graph = script(PRELUDE + dedent(PROGRAMS[program]))
    found = {(edge.caller, edge.callee) for edge in graph.edges if edge.callee.startswith("main.")}
    assert found == calls_made(tmp_path / "main.py")
    assert found
