"""Leave the large constants out of a module's text, since they may be the user's data."""

import re

MAX_ENTRIES = 4
_IN_MLIR = re.compile(
    r'(?:(?<=constant )|(?<=value = ))dense<\[[^<>]*+>|dense<"0x[^"]*+">', re.ASCII
)
_RESOURCE = re.compile(r'"0x[0-9A-Fa-f]{32,}+"')
_IN_HLO = re.compile(r"(?<=constant\()[{(](?:[^()]++|\([^()]*+\))*+")


def without_large_constants(text: str) -> str:
    """Take the large constants out of StableHLO or HLO, and mark them as those tools do."""

    def if_large(mark: str, constant: re.Match[str]) -> str:
        is_large = constant[0].count(",") >= MAX_ENTRIES or constant[0].startswith('dense<"')
        return mark if is_large else constant[0]

    text = _IN_MLIR.sub(lambda found: if_large("dense_resource<__elided__>", found), text)
    return _IN_HLO.sub(lambda found: if_large("{...}", found), _RESOURCE.sub('"0x"', text))
