"""A file's format by its name. `mimetypes` differs between machines, and takes VCF for vCard."""

import os

_TEXT = "bed count fa fai fasta fastq fna fq gff gff3 gtf log nwk py r sam sh smk txt vcf"
_TYPES = {
    **dict.fromkeys(_TEXT.split(), "text/plain"),
    **{name: f"text/{name}" for name in ("csv", "html")},
    **{name: f"image/{name}" for name in ("gif", "jpeg", "png", "tiff")},
    **{name: f"application/{name}" for name in ("json", "pdf", "xml", "yaml", "zip")},
    "bz2": "application/x-bzip2",
    "gz": "application/gzip",
    "h5": "application/x-hdf5",
    "jpg": "image/jpeg",
    "md": "text/markdown",
    "parquet": "application/vnd.apache.parquet",
    "svg": "image/svg+xml",
    "tif": "image/tiff",
    "tsv": "text/tab-separated-values",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "xz": "application/x-xz",
    "yml": "application/yaml",
    "zst": "application/zstd",
}


def media_type(name: str) -> str:
    return _TYPES.get(os.path.splitext(name)[1][1:].lower(), "application/octet-stream")
