# /// script
# dependencies = ["jax"]
#
# [tool.jaxrepro]
# title = "Import, and the first jit"
# metrics = ["import_s", "first_jit_s"]
# env = { JAX_PLATFORMS = "cpu" }
# ///
"""What a new process pays before its first result."""

import importlib
import subprocess
import sys

from _measure import once, warm_compiler

# Reads the files into the page cache, so that this times Python and not the disk.
subprocess.run([sys.executable, "-c", "import jax"], check=True)
once("import_s", lambda: importlib.import_module("jax"))
once("first_jit_s", warm_compiler)
