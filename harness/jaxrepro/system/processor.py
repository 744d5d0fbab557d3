"""The processor: its family, model and vector extensions, and how to stand in for a smaller one."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from jaxrepro.system.errors import UsageError

# Our name for each vector extension, by its flag in /proc/cpuinfo. x86-64's are in order of age.
_X86_EXTENSIONS = {
    "sse4_2": "sse4.2",
    "avx": "avx",
    "fma": "fma",
    "avx2": "avx2",
    "avx_vnni": "avx-vnni",
    "avx512f": "avx512",
    "avx512_vnni": "avx512-vnni",
    "avx512_bf16": "avx512-bf16",
    "avx512_fp16": "avx512-fp16",
    "amx_tile": "amx",
}
_ARM_EXTENSIONS = {"asimd": "neon", "sve": "sve", "sve2": "sve2", "sme": "sme"}
EXTENSIONS = (*_X86_EXTENSIONS.values(), *_ARM_EXTENSIONS.values())
FIRST_JAXLIB_WITH_MAX_ISA = "0.4.34"


@dataclass(frozen=True)
class Processor:
    name: str
    vendor: str
    family: str
    model: str
    extensions: list[str]


@dataclass(frozen=True)
class InstructionLimit:
    """One instruction set, as XLA, oneDNN and OpenBLAS each spell it."""

    xla: str
    onednn: str
    openblas: str
    newest_extension: str

    @property
    def xla_flag(self) -> str:
        return f"--xla_cpu_max_isa={self.xla}"

    @property
    def variables(self) -> dict[str, str]:
        return {"ONEDNN_MAX_CPU_ISA": self.onednn, "OPENBLAS_CORETYPE": self.openblas}

    def allowed(self, extensions: Iterable[str]) -> list[str]:
        kept = EXTENSIONS[: EXTENSIONS.index(self.newest_extension) + 1]
        return [extension for extension in extensions if extension in kept]


_LIMITS = (
    InstructionLimit("AVX", "AVX", "Sandybridge", "avx"),
    InstructionLimit("AVX2", "AVX2", "Haswell", "avx2"),
    InstructionLimit("AVX512", "AVX512_CORE", "SkylakeX", "avx512"),
)


def parse_cpuinfo(text: str) -> Processor:
    """Describe the first processor. Arm's kernel has other names for the same facts."""

    def field(*names: str) -> str:
        found = re.search(rf"^(?:{'|'.join(names)})[ \t]*:[ \t]*(.*)$", text, re.MULTILINE)
        return found[1].strip() if found else ""

    flags = field("flags", "Features").split()
    return Processor(
        name=field("model name"),
        vendor=field("vendor_id", "CPU implementer"),
        family=field("cpu family", "CPU architecture"),
        model=field("model", "CPU part"),
        extensions=[
            name for flag, name in (_X86_EXTENSIONS | _ARM_EXTENSIONS).items() if flag in flags
        ],
    )


def chosen_limit(extensions: list[str]) -> InstructionLimit | None:
    """The limit in JAXREPRO_MAX_ISA, if it takes any of these extensions away."""
    if not (chosen := os.environ.get("JAXREPRO_MAX_ISA")):
        return None
    for limit in _LIMITS:
        if limit.xla == chosen.upper().replace("-", ""):
            lowers = limit.newest_extension in extensions[:-1]
            return limit if lowers else None
    raise UsageError(
        f"JAXREPRO_MAX_ISA={chosen} names no instruction set.",
        f"Choose from: {', '.join(limit.xla for limit in _LIMITS)}.",
    )


def usable_extensions(extensions: list[str], variables: Mapping[str, str]) -> list[str]:
    """List the extensions that are left to a run whose variables hold XLA's or oneDNN's limit."""
    onednn = variables.get("ONEDNN_MAX_CPU_ISA") or variables.get("DNNL_MAX_CPU_ISA", "")
    for limit in _LIMITS:
        xla_flags = variables.get("XLA_FLAGS", "").lower().split()
        if limit.xla_flag.lower() in xla_flags or limit.onednn == onednn.upper():
            return limit.allowed(extensions)
    return extensions
