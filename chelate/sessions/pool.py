"""Hands out fresh kernels and shells. A kernel is never used twice."""

import os
import threading
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Self
from weakref import WeakSet

from chelate.errors import ChelateError, EngineError, UsageError
from chelate.sessions.interpreters import Env, Interpreter
from chelate.sessions.kernel import Kernel
from chelate.sessions.launch import Template, spawner
from chelate.sessions.processes import Warden
from chelate.sessions.shell import Shell

_STOCKS = 4
_REFILL_AFTER = 0.5


class _Stock:
    """A template for one interpreter and environment, and one spare kernel forked from it."""

    def __init__(self, interpreter: Interpreter, env: Env, warden: Warden) -> None:
        self.template = Template(interpreter, env, warden)
        self._interpreter = interpreter
        self._warden = warden
        self._lock = threading.Lock()
        self._spare: Kernel | None = None
        self._refill: threading.Timer | None = None
        self._closed = False

    def take(self) -> Kernel:
        with self._lock:
            kernel, self._spare = self._spare, None
        if kernel and not kernel.alive:
            kernel.close()
            kernel = None
        kernel = kernel or self._fork()
        # Waiting for a lull leaves the CPU to a short run, and a sweep forks only what it uses.
        self.refill(_REFILL_AFTER)
        return kernel

    def refill(self, after: float) -> None:
        if self._refill:
            self._refill.cancel()
        self._refill = timer = threading.Timer(after, self._fill)
        timer.daemon = True
        timer.start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._refill:
                self._refill.cancel()
            if self._spare:
                self._spare.close()
        self.template.close()

    def _fill(self) -> None:
        # Whoever next needs a kernel meets the same failure, and can report it.
        with self._lock, suppress(ChelateError, OSError):
            if not self._spare and not self._closed:
                self._spare = self._fork()

    def _fork(self) -> Kernel:
        return Kernel(self._interpreter, self.template.fork, self._warden)


class Pool:
    def __init__(self) -> None:
        self._warden = Warden()
        self._lock = threading.Lock()
        self._stocks: OrderedDict[object, _Stock] = OrderedDict()
        self._lent: WeakSet[Kernel | Shell] = WeakSet()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def kernel(self, interpreter: Interpreter, cwd: Path, env: Env) -> Kernel:
        """A fresh kernel working in `cwd`, with the interpreter's environment activated."""
        if not cwd.is_dir():
            raise UsageError(f"The folder {cwd} does not exist.")
        env = _kernel_env(interpreter, env, cwd)
        if interpreter.argv:
            kernel = Kernel(interpreter, spawner(interpreter, cwd, env), self._warden)
        else:
            kernel = self._stock(interpreter, env).take()
            try:
                kernel.call("template", "enter", str(cwd), _per_call(env), timeout=60)
            except UsageError:
                kernel.close()
                raise
        with self._lock:
            self._lent.add(kernel)
        return kernel

    def warm(self, interpreter: Interpreter, env: Env) -> None:
        """Start getting a kernel ready, without waiting for it."""
        if not interpreter.argv:
            self._stock(interpreter, _kernel_env(interpreter, env, Path("/"))).refill(0)

    def shell(self, cwd: Path, env: Env) -> Shell:
        shell = Shell(cwd, env, self._warden)
        with self._lock:
            self._lent.add(shell)
        return shell

    def close(self) -> None:
        with self._lock:
            self._closed = True
            held: list[Kernel | Shell | _Stock] = [*self._lent, *self._stocks.values()]
            self._stocks.clear()
        for each in held:
            each.close()
        self._warden.close()

    def _stock(self, interpreter: Interpreter, env: Env) -> _Stock:
        interpreter.require_kernel(env)
        lasting = dict(env.items() - _per_call(env).items())
        # After an install, a template would hold the old version of what it has imported.
        key = (interpreter, interpreter.fingerprint(env), frozenset(lasting.items()))
        with self._lock:
            if self._closed:
                raise EngineError("The pool of kernels is closed.")
            retired = []
            if key in self._stocks and not self._stocks[key].template.alive:
                retired.append(self._stocks.pop(key))
            if key not in self._stocks:
                self._stocks[key] = _Stock(interpreter, lasting, self._warden)
            self._stocks.move_to_end(key)
            if len(self._stocks) > _STOCKS:
                retired.append(self._stocks.popitem(last=False)[1])
            for stock in retired:
                threading.Thread(target=stock.close, daemon=True).start()
            return self._stocks[key]


def _kernel_env(interpreter: Interpreter, env: Env, cwd: Path) -> dict[str, str]:
    # A backend meant for scripts would keep figures out of the notebook.
    kept = {k: v for k, v in env.items() if k not in ("MPLBACKEND", "JPY_PARENT_PID")}
    active = interpreter.activate(kept)
    if search := active.get("PYTHONPATH"):  # Python resolves these as it starts, not in `cwd`.
        active["PYTHONPATH"] = os.pathsep.join(str(cwd / p) for p in search.split(os.pathsep))
    return active


def _per_call(env: Env) -> dict[str, str]:
    """The variables that differ from call to call, and that nothing reads as a kernel starts."""
    passing = ("_", "PWD", "OLDPWD", "SHLVL", "PYTEST_CURRENT_TEST")
    return {k: v for k, v in env.items() if k in passing or k.startswith("CHELATE_")}
