"""Put a hang, a crash, a failed check or an error into words."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from jaxrepro.diagnose.known_bugs.diagnosis import Diagnosis, Scene, diagnose, users_lines
from jaxrepro.diagnose.symptoms.finding import Attachment, Finding, on_jax
from jaxrepro.run.details import native_lines, stack_lines
from jaxrepro.run.verdict.missing_api import lacking_name
from jaxrepro.run.verdict.stacks import Frame

MAX_OWN_LINES, MAX_JAX_FRAMES = 4, 2


@dataclass(frozen=True, kw_only=True)
class SeenFailure(Finding):
    """It may be known only from a look at a stuck job, which cannot be run again."""

    scene: Scene

    @property
    def kind(self) -> str:
        return self.scene.outcome.value

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        return diagnose(self.scene)

    @property
    def ending(self) -> str:
        return f"{self.kind} ({self.scene.kind})" if self.scene.kind else self.kind

    def summary(self) -> str:
        return f"{self.ending}{on_jax(self.scene.jax)}."

    def details(self) -> Iterator[str]:
        if self.diagnosis:
            yield self.diagnosis.sentence
        yield from self.scene.message.splitlines()[:1]

    def where_lines(self) -> Iterator[str]:
        for frame in list(users_lines(self.scene, self.diagnosis))[:MAX_OWN_LINES]:
            yield f"{frame['file']}:{frame['line']} in {frame['function']}"
            yield f"    {frame.get('source', '')}"
        is_of_a_name = lacking_name(self.scene.kind, self.scene.message)
        if not is_of_a_name and (frames := self.scene.jax_frames[:MAX_JAX_FRAMES]):
            yield "It is raised in jax's own Python:"
            yield from (f"    {f['file']}:{f['line']} in {f['function']}" for f in frames)
        yield from super().where_lines()

    @property
    def line(self) -> Frame | None:
        return super().line or next(users_lines(self.scene, self.diagnosis), None)

    @property
    def advice(self) -> str:
        return self.diagnosis.advice if self.diagnosis else ""

    def attachments(self) -> Iterator[Attachment]:
        if "\n" in self.scene.message:
            yield Attachment("The whole message", self.scene.message, 1500)
        if frames := self.scene.jax_frames:
            lines = (f"{f['file']}:{f['line']} in {f['function']}" for f in frames)
            yield Attachment("jax's own frames, the innermost first", "\n".join(lines), 4000)
        stacks = *stack_lines(self.scene.stacks), *native_lines(self.scene.native)
        yield Attachment("Stacks", "\n".join(stacks), 18_000, "stacks.txt")

    def json(self) -> dict[str, Any]:
        found = {"run": asdict(self.scene)}
        if diagnosis := self.diagnosis:
            return found | {"diagnosis": diagnosis.sentence, "pattern": diagnosis.pattern}
        return found
