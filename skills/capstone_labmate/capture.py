"""PASCO Capstone's `.cap`: a ZIP of `main.xml` and a file of binary records for each series."""

import zipfile
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from chelate.readers.archive import DAMAGE
from chelate.skill import CorruptInput, Input, Place, Result, Unverifiable

from .series import LARGEST, Floats, Series

_RECORD = np.dtype([("flag", "<u4"), ("value", "<f8")])
_EVEN_CLOCK = "1"
_MOST_BYTES = 1024**3
_UNITS = {
    "0": "",
    "1280": "m",
    "2304": "m/s",
    "2048": "m/s²",
    "2560": "rad",
    "2816": "rad/s",
    "3072": "rad/s²",
    "12032": "",  # Light intensity, which the sensors give relative to their full scale.
}
_EXPORT = "Export the data from Capstone as CSV."


def read_capture(source: Input, result: Result) -> list[Series]:
    """The series that can be read. Each of the others gets a finding."""
    at = Place(source.path)
    with source.file.open("rb") as file:
        if file.read(4) in (b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x0a\x0d\x0d\x0a"):
            raise Unverifiable("this is a capture of network packets, not a Capstone file", at)
    try:
        with zipfile.ZipFile(source.file) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise Unverifiable("it unpacks to more than 1 GB", at, hint=_EXPORT, rule="limit")
            return _read_sources(archive, at, result)
    except DAMAGE as problem:
        message = f"this is not a whole Capstone file: {problem}"
        raise CorruptInput(message, at, hint="Save it again from Capstone.") from None


def _read_sources(archive: zipfile.ZipFile, at: Place, result: Result) -> list[Series]:
    found: list[Series] = []
    namesakes = Counter[tuple[str, int]]()
    for source in ElementTree.fromstring(archive.read("main.xml")).iter("DataSource"):
        name, code = source.get("MeasurementName", "Measurement"), source.get("BaseUnit", "")
        before = len(found)
        for dataset in source.iter("DataSet"):
            if dataset.get("DataHasBeenDeleted", "0").lower() not in ("0", "false"):
                continue
            with result.reading(at.path):
                series = _read_set(archive, dataset, name, _UNITS.get(code))
                if len(series.values):
                    namesakes[name, series.run] += 1  # Two sensors of one kind.
                    nth = namesakes[name, series.run]
                    found.append(
                        replace(series, measurement=f"{name} {nth}") if nth > 1 else series
                    )
        if len(found) > before and code not in _UNITS:
            message = f"{name} has the unit code {code or 'none'}, which is unknown"
            result.warning("unknown-unit", message, at, hint="A CSV export would name the unit.")
    return found


def _read_set(archive: zipfile.ZipFile, dataset: Element, name: str, unit: str | None) -> Series:
    what = f"{name}, run {dataset.get('DataGroupNumber')}"
    times, values = np.empty(0), np.empty(0)
    try:
        run = int(dataset.attrib["DataGroupNumber"])
        segments = [each for each in dataset.iter("DataSegmentElement") if _length(each)]
        if len(segments) > 1:
            raise _unknown(f"{what} is stored in {len(segments)} segments")
        for segment in segments:
            values = _records(archive, segment, what)
            times = _clock(segment, len(values), what)
    except (KeyError, ValueError) as problem:
        raise CorruptInput(f"{what} is damaged: {problem}") from None
    known = np.isfinite(values)
    return Series(run, name, unit, times[known], values[known])


def _length(segment: Element) -> int:
    storage = segment.find("DependentStorageElement")
    return 0 if storage is None else int(storage.get("DataCacheDataSize", "0"))


def _records(archive: zipfile.ZipFile, segment: Element, what: str) -> Floats:
    name = next(segment.iter("DependentStorageElement")).get("FileName")
    if not name:
        raise _unknown(f"{what} has no file of samples")
    data, count = archive.read(name.replace("\\", "/")), _length(segment)
    if not 0 <= count <= len(data) // _RECORD.itemsize:
        held = len(data) // _RECORD.itemsize
        raise CorruptInput(f"{what} should have {count:,} samples, but its file holds {held:,}")
    records = np.frombuffer(data, _RECORD, count)  # The rest of the file is padding.
    if (records["flag"] != 1).any():
        raise _unknown(f"{what} has samples with flags other than 1")
    return records["value"].astype(np.float64)


def _clock(segment: Element, count: int, what: str) -> Floats:
    clock = segment.find("IndependentStorageElement")
    if clock is None or clock.get("StorageType") != _EVEN_CLOCK:
        raise _unknown(f"{what} was not sampled at a fixed rate")
    start, step = (float(clock.attrib[f"IntervalCache{key}"]) for key in ("StartValue", "Interval"))
    if not (step > 0 and abs(start) + step * count < LARGEST):
        raise ValueError(f"its clock starts at {start:g} s, in steps of {step:g} s")
    return np.asarray(start + step * np.arange(count), dtype=np.float64)


def _unknown(message: str) -> Unverifiable:
    """The format is not published, and a guess at a form that was never seen could be wrong."""
    return Unverifiable(f"{message}, which cannot be read yet", hint=_EXPORT, rule="unknown-form")
