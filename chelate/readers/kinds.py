"""Which kinds of input a file is. The planner calls this, so it imports nothing heavy."""

from pathlib import Path

_SUFFIXES = {
    "document": ".md .markdown .qmd .rmd .tex .ltx .docx .ipynb .txt",
    "notebook": ".ipynb",
    "pdf": ".pdf",
    "bibliography": ".bib",
    "table": ".csv .tsv .tab .xlsx .xlsm .xls .ods .parquet",
    "json": ".json .jsonl .ndjson",
    "script": ".py .r .sh .bash .zsh .jl .m .js .pl .do .ipynb .qmd .rmd",
    "settings": ".toml .yaml .yml .ini .cfg .conf .env .pem .key",
    "image": ".png .jpg .jpeg .gif .svg .tif .tiff .webp .bmp .eps",
    "video": ".mp4 .mov .avi .mkv .webm .m4v",
    "mesh": ".obj .stl .ply .glb",
    "lab-capture": ".cap",
    "reactions": ".rsmi .smi",
    "dataset": ".h5 .hdf5 .h5ad .nc .npy .npz .mat .sav .dta .rds .rdata .feather .arrow .fits",
}
_BY_SUFFIX = {
    suffix: frozenset(kind for kind, listed in _SUFFIXES.items() if suffix in listed.split())
    for suffixes in _SUFFIXES.values()
    for suffix in suffixes.split()
}
KINDS = frozenset({*_SUFFIXES, "lab-export"})


def kinds_of(file: Path) -> frozenset[str]:
    return _BY_SUFFIX.get(file.suffix.lower(), frozenset())
