# /// script
# dependencies = ["jax"]
#
# [tool.jaxrepro]
# title = "A jit cached weakly under its own static argument crashes when freed"
# url = "https://github.com/jax-ml/jax/issues/30517"
# related = ["https://github.com/patrick-kidger/equinox/issues/1084"]
# standing = "reproduced"
# cause = "jax"
# tags = ["jit", "gc"]
# expect = [{ jax = "0.7.0", outcome = "crash", kind = ["SIGSEGV", "SIGABRT"] }]
# ///
"""A decorator jits a method once for each instance, and remembers it under a weak key.

The instance is also the static argument. JAX's caches then keep the key alive, and the dictionary
keeps the function alive. The process dies when that knot is undone, at the latest on exit. Our
guess is that dropping a cache entry frees the key, whose weak reference frees the function, which
re-enters the cache that is being emptied. Equinox met this in ordinary use. Upgrading cures it.
"""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import jax


def jit_for_each_instance(method: Callable[..., Any]) -> Callable[..., Any]:
    jitted: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def call(self: Any, *args: Any) -> Any:
        if self not in jitted:
            jitted[self] = jax.jit(lambda *everything: method(*everything), static_argnums=0)
        return jitted[self](self, *args)

    return call


class Currency:
    def __init__(self, rate: int) -> None:
        self.rate = rate

    @jit_for_each_instance
    def convert(self, amount: Any) -> Any:
        return self.rate * amount


assert [int(Currency(rate).convert(10)) for rate in (2, 7)] == [20, 70]
