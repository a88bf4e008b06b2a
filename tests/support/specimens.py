"""Builds small files in binary formats."""

import io
import struct
import zipfile
from fractions import Fraction

import av
import numpy as np


def dataset(run=1, values=(1.0, 2.0, 4.0), *, step=0.5, deleted=0, size=None, clock=1, flag=1):
    xml = (
        f'<DataSet DataGroupNumber="{run}" DataHasBeenDeleted="{deleted}"><DataSegmentElement>'
        f'<DependentStorageElement FileName="data\\@.tmp" '
        f'DataCacheDataSize="{size or len(values)}"/>'
        f'<IndependentStorageElement StorageType="{clock}" IntervalCacheStartValue="1" '
        f'IntervalCacheInterval="{step}"/></DataSegmentElement></DataSet>'
    )
    return xml, b"".join(struct.pack("<Id", flag, value) for value in values) + bytes(29)


def capture(*sources):
    stream, xml = io.BytesIO(), "<Workbook><DataRepository>"
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, unit, *datasets in sources:
            xml += f'<DataSource MeasurementName="{name}" BaseUnit="{unit}">'
            for element, records in datasets:
                number = str(len(archive.namelist()))
                archive.writestr(f"data/{number}.tmp", records)
                xml += element.replace("@", number)
            xml += "</DataSource>"
        archive.writestr("main.xml", xml + "</DataRepository></Workbook>")
    return stream.getvalue()


def pdf(*pages):
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for n, page in enumerate(pages):
        objects.append(f"<</Type/Page/MediaBox[0 0 600 800]/Contents {4 + 2 * n} 0 R{font}>>")
        objects.append(f"<</Length {len(page)}>>\nstream\n{page}\nendstream")
    body = "".join(f"{n} 0 obj\n{item}\nendobj\n" for n, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF"


def line(text, state="", y=400):
    return f"q BT /F 10 Tf 50 {y} Td {state} ({text}) Tj ET Q "


def encode(file, scene, times, *, noise=2, rotation=0, codec="libx264", options=None, stretch=1):
    """Writes `scene(t)` for each time. The file stores it turned, and says how to turn it back."""
    rng = np.random.default_rng(0)
    file.parent.mkdir(exist_ok=True)
    with av.open(file, "w", container_options=options or {}) as container:
        # With its threads and vector code, x264 does not always give the same bytes.
        quality = {"preset": "veryfast", "crf": "20", "x264-params": "threads=1:asm=0"}
        stream = container.add_stream(codec, rate=30, options=quality)
        height, width = np.rot90(scene(0), rotation // 90).shape[:2]
        stream.width, stream.height = round(width / stretch), height
        stream.codec_context.sample_aspect_ratio = Fraction(stretch)
        tick = Fraction(1, 30 if file.suffix == ".avi" else 600)
        stream.codec_context.time_base = tick
        if rotation:
            stream.set_display_rotation(rotation)
        for t in times:
            image = np.rot90(scene(t), -rotation // 90)
            if noise:
                grain = noise * rng.standard_normal((*image.shape[:2], 1), np.float32)
                image = (image + grain).clip(0, 255)
            frame = av.VideoFrame.from_ndarray(image.astype(np.uint8, order="C"), format="bgr24")
            frame.pts, frame.time_base = round(t / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file
