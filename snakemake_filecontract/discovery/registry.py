"""The rows of a registry, each with its id, its unit and the places of its sources."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from snakemake_filecontract.discovery.layout import RegistryLayout, expected_columns
from snakemake_filecontract.discovery.locating import ACCESSION, SourcePlace, locate
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.discovery.sheet import SampleSheet
from snakemake_filecontract.findings import Finding


@dataclass
class Row:
    line: int
    sample: str
    unit: str
    columns: dict[str, str]
    places: Mapping[str, SourcePlace | None]
    """By column or pattern: a file, then its mates. None where the row names nothing."""
    findings: list[Finding]
    """Why it is rejected, the first reason first."""
    is_numbered: bool = False
    """Its unit is the number of its run, since the registry gives none."""
    checksums: dict[str, str] = field(default_factory=dict)
    groups: list[dict[str, str]] = field(default_factory=list)

    def sources(self) -> Iterator[tuple[str, SourcePlace]]:
        return ((column, place) for column, place in self.places.items() if place)


@dataclass(frozen=True)
class Registry:
    path: Path
    layout: RegistryLayout
    columns: list[str]
    rows: list[Row]
    remarks: list[Finding]
    """Findings that reject no row."""

    @classmethod
    def read(cls, policy: Policy, bound: Collection[str] = ()) -> Self:
        """`bound` are the paths that an earlier discovery has bound."""
        remarks: list[Finding] = []
        with SampleSheet.open(policy.registry, expected_columns(policy), policy.dialect) as sheet:
            layout = RegistryLayout.of(sheet, policy)
            lines = list(sheet.lines(layout.id, remarks))
        specs = layout.specs
        texts = (layout.text_of(spec, line.cells) for line in lines for spec in specs)
        places = locate(texts, policy.registry.parent, bound)
        rows = [
            Row(
                line.number,
                line.cells[layout.id],
                line.cells[layout.unit] if layout.unit else "",
                dict(line.cells),
                _places_of(line.cells, layout, places),
                [line.fault] if line.fault else [],
            )
            for line in lines
        ]
        return cls(policy.registry, layout, list(sheet.names), rows, remarks)

    def finding(
        self, row: Row, code: str, column: str | None, expected: str, found: str, remedy: str
    ) -> Finding:
        return Finding(code, str(self.path), expected, found, remedy, row.line, column)

    def reject(
        self, row: Row, code: str, column: str | None, expected: str, found: str, remedy: str
    ) -> None:
        row.findings.append(self.finding(row, code, column, expected, found, remedy))

    def named_files(self) -> Iterator[tuple[Row, str, str]]:
        """Each local source: its row, its column and its path."""
        for row in self.rows:
            yield from ((row, name, at.path) for name, at in row.sources() if not at.is_remote)


def _places_of(
    cells: Mapping[str, str], layout: RegistryLayout, places: Mapping[str, SourcePlace]
) -> Mapping[str, SourcePlace | None]:
    mate_alone = None
    for choice in layout.choices:
        found = {spec: places.get(layout.text_of(spec, cells)) for spec in choice}
        if found[choice[0]]:
            return found
        mate_alone = mate_alone or (found if any(found.values()) else None)
    if mate_alone:
        return mate_alone
    if layout.accession and ACCESSION.fullmatch(cells[layout.accession]):
        return {layout.accession: SourcePlace(cells[layout.accession], is_remote=True)}
    wanted = layout.choices[0] if layout.choices else filter(None, [layout.accession])
    return dict.fromkeys(wanted)
