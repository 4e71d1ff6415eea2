"""What a reader raises. Its caller knows under which name users know the file."""

from snakemake_filecontract.findings import Finding

RUN_AGAIN = "Find out why the writer stopped (disk, memory, time), then make the file again."


class Fault(Exception):
    def __init__(
        self,
        code: str,
        expected: str,
        found: str,
        remedy: str,
        line: int | None = None,
        column: str | None = None,
    ) -> None:
        super().__init__(f"expected {expected}, found {found}")
        self.code, self.expected, self.found, self.remedy = code, expected, found, remedy
        self.line, self.column = line, column

    def finding(self, path: object) -> Finding:
        return Finding(
            self.code, str(path), self.expected, self.found, self.remedy, self.line, self.column
        )


def truncated(expected: str, found: str = "the file ends before that") -> Fault:
    return Fault("TRUNCATED", expected, found, RUN_AGAIN)


def corrupt(expected: str, found: object) -> Fault:
    remedy = "Make the file again, with one writer, and with no messages on its stdout."
    return Fault("CORRUPT", expected, str(found), remedy)


def other_format(found: str) -> Fault:
    expected = "a table as delimited text, or an .xlsx workbook"
    remedy = "Open it in a spreadsheet, and save it as .xlsx without a password, or as CSV."
    return Fault("TABLE_UNREADABLE", expected, found, remedy)
