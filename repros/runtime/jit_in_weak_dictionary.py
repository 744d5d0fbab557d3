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
"""A WeakKeyDictionary maps an object to a jitted function, which takes it as a static argument.

JAX's caches then keep the key alive, and the dictionary keeps the function alive. The process dies
when that knot is undone, at the latest on exit. Our guess is that dropping a cache entry frees the
key, whose weak reference frees the function, which re-enters the cache that is being emptied.
Equinox met this in ordinary use. Upgrading cures it.
"""

import weakref
from typing import Any

import jax

compiled: Any = weakref.WeakKeyDictionary()


class Settings:
    gain = 3


def run_once() -> int:
    settings = Settings()
    compiled[settings] = jax.jit(lambda static: static.gain, static_argnums=0)
    return int(compiled[settings](settings))


assert run_once() == 3
