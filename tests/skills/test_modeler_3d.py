import json
import random
import struct

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from chelate.skill import Place, Result
from chelate.skills.modeler_3d.audit import audit, weld

SKILL = "3d-modeler"
FORMATS = ["stl", "obj", "ply", "glb"]
TETRAHEDRON = "f -4 -2 -3\nf -4 -3 -1\nf -3 -2 -1\nf -2 -4 -1\n"


def cube(side=2.0, at=(0, 0, 0)):
    return trimesh.creation.box([side] * 3).apply_translation(at)


def inverted(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::-1], process=False)


@pytest.fixture
def save(write):
    return lambda name, mesh, **how: write(name, mesh.export(file_type=name[-3:], **how))


def facts(run):
    return list(run.result.data.values())[-1]


def rules(run):
    return [finding.rule for finding in run.findings()]


def test_real_meshes_match_their_references(trial, corpus):
    for expected in json.loads((corpus / "meshes/expected.json").read_text()):
        run = trial(SKILL, corpus / "meshes" / expected.pop("file"))
        assert run.status == "PASS"
        del expected["watertight_exact_weld"]
        assert np.allclose(facts(run)["bounds"], expected.pop("bounds"), atol=1e-6)
        for key, value in expected.items():
            assert facts(run)[key] == (pytest.approx(value) if value else value)


@pytest.mark.parametrize("target", FORMATS)
def test_conversion_keeps_the_solid_and_repeats_its_bytes(trial, save, target):
    sources = [save(f"cube.{source}", cube()) for source in FORMATS]
    run, again = (trial(SKILL, *sources, action="convert", format=target) for _ in range(2))
    assert (run.status, rules(run), len(run.artifacts)) == ("PASS", [], 8)
    for name in run.artifacts:
        assert (run.output / name).read_bytes() == (again.output / name).read_bytes()
    for file in run.output.glob(f"*.{target}"):
        assert trimesh.load_mesh(file).volume == pytest.approx(8)


@given(st.integers(-9, 6), st.integers(0, 10**6))
def test_measures_hold_at_any_scale_and_place(power, offset):
    side = 10.0**power
    corners = (cube(1).triangles.reshape(-1, 3) + offset) * side
    soup = trimesh.Trimesh(corners, np.arange(36).reshape(-1, 3), process=False)
    result = Result()
    measured = audit(weld(soup), Place(), result, must_close=True)
    assert (result.findings, measured["vertices"]) == ([], 8)
    assert measured["volume"] == pytest.approx(side**3, rel=1e-6, abs=0)
    assert measured["area"] == pytest.approx(6 * side**2, rel=1e-6, abs=0)


def test_open_surface_has_no_volume_and_fails_only_when_asked(trial, save):
    file = save("lidless.stl", trimesh.Trimesh(cube().vertices, cube().faces[1:]))
    run = trial(SKILL, file)
    assert (run.status, rules(run)) == ("PASS", ["open-surface"])
    assert (facts(run)["watertight"], facts(run)["volume"]) == (False, None)
    assert trial(SKILL, file, require_watertight=True).status == "FAIL"


def test_flipped_triangle_is_an_error_and_gives_no_volume(trial, save):
    mesh = cube()
    mesh.faces[0] = mesh.faces[0, ::-1]
    run = trial(SKILL, save("flipped.obj", mesh))
    assert (run.status, rules(run), facts(run)["volume"]) == ("FAIL", ["winding"], None)


@pytest.mark.parametrize(
    ("mesh", "found", "volume"),
    [
        (inverted(cube()), ["inside-out"], 8),
        (cube() + inverted(cube(1)), [], 7),
        (cube() + inverted(cube(1, (5, 0, 0))), ["inside-out"], 9),
        (cube() + cube(2, (1, 1, 1)), ["overlapping-bodies"], 16),
        (cube() + cube(2, (2, 2, 0)), ["non-manifold"], None),
        (trimesh.Trimesh(cube().vertices, [*cube().faces, [0, 0, 1]]), ["degenerate-faces"], 8),
    ],
    ids=["inside-out", "hollow", "one-inside-out", "overlap", "shared-edge", "collapsed-face"],
)
def test_bodies_are_told_apart(trial, save, mesh, found, volume):
    run = trial(SKILL, save("part.stl", mesh))
    assert (rules(run), facts(run)["volume"]) == (found, volume and pytest.approx(volume))


def test_merged_faces_still_point_at_their_own_vertices(trial, save):
    parts = save("a/part.obj", cube()), save("b/part.obj", cube(1, (5, 0, 0)))
    run = trial(SKILL, *parts, root=parts[0].parents[1], action="merge", format="obj")
    merged = trimesh.load_mesh(run.output / "merged.obj")
    assert (merged.is_watertight, merged.volume) == (True, pytest.approx(9))
    assert facts(run)["bodies"] == 2


def test_nothing_is_merged_if_a_part_is_broken(trial, save, write):
    run = trial(SKILL, save("a.stl", cube()), write("b.stl", "solid"), action="merge")
    assert (run.status, run.artifacts) == ("FAIL", ["preview-1.png"])


def test_obj_negative_indices_count_back_from_their_face(trial, write):
    text = "".join(
        f"\tv {x} 0 0\nv\t{x + s} 0 0 # corner\nv {x} \\\n{s} 0\nv {x} 0 {s}\n{TETRAHEDRON}"
        for x, s in [(0, 6), (10, 3)]
    )
    run = trial(SKILL, write("two.obj", "\ufeff" + text.replace("\n", "\r\n")))
    assert facts(run)["volume"] == pytest.approx(36 + 4.5)


def test_obj_polygons_of_several_sizes_keep_their_own_corners(trial, write):
    points = "v 0 0 0\nv 3 0 0\nv 3 3 0\nv 0 3 0\nv 1 1 2\n"
    faces = "f 1/1 2/1 5/1\nf 2//1 3//1 5//1\nf 4 3 \\\n2 1\nf 3 4 5\nf 4 1 5\n"
    measured = facts(trial(SKILL, write("pyramid.obj", points + faces)))
    assert (measured["triangles"], measured["volume"]) == (6, pytest.approx(6))


@pytest.mark.parametrize("order", ["1 2 3 4 5 6", "1 6 5 4 3 2"])
def test_concave_polygon_has_its_true_area(trial, write, order):
    corners = [(2, 0), (2, 1), (1, 1), (1, 2), (0, 2), (0, 0)]
    text = "".join(f"v {x} 0 {y}\n" for x, y in corners) + f"f {order}\n"
    assert facts(trial(SKILL, write("ell.obj", text)))["area"] == pytest.approx(3)


@pytest.mark.parametrize("last", ["f 1 2 9", "f 1 2", "f 0 1 2", "v 1,5 0 0", "f", "f 1 2 -4"])
def test_bad_obj_statement_is_named_by_line(trial, write, last):
    (error,) = trial(SKILL, write("bad.obj", f"v 0 0 0\nv 1 0 0\nv 0 1 0\n{last}\n")).findings()
    assert (error.severity, error.path, error.line) == ("error", "bad.obj", 4)


def test_vertex_that_is_not_finite_fails(trial, write):
    run = trial(SKILL, write("nan.obj", "v 0 0 0\nv 1 0 0\nv nan 1 0\nf 1 2 3\n"))
    assert run.status == "FAIL"


def test_glb_instances_are_placed_and_mirrored(trial, write):
    scene = trimesh.Scene()
    scene.add_geometry(cube(), geom_name="cube")
    scene.graph.update("copy", matrix=np.diag([-2, 1, 1, 1]) + np.eye(4, k=3) * 9, geometry="cube")
    run = trial(SKILL, write("scene.glb", scene.export(file_type="glb")))
    assert (rules(run), facts(run)["volume"]) == ([], pytest.approx(24))


def test_binary_stl_may_start_with_solid_and_end_with_padding(trial, write):
    data = b"solid part".ljust(80) + cube().export(file_type="stl")[80:] + b"\0\0"
    assert facts(trial(SKILL, write("part.stl", data)))["volume"] == pytest.approx(8)


@pytest.mark.parametrize(
    ("kind", "how"),
    [*((kind, {}) for kind in FORMATS), ("ply", {"encoding": "ascii"}), ("stl_ascii", {})],
)
def test_broken_file_never_passes(trial, write, kind, how):
    whole = write(f"a.{kind[:3]}", trimesh.creation.icosphere(1).export(file_type=kind, **how))
    assert trial(SKILL, whole).status == "PASS"
    data = whole.read_bytes()
    for broken in (b"", random.Random(0).randbytes(900), data[: len(data) * 4 // 5].rstrip()):
        run = trial(SKILL, write(whole.name, broken))
        assert run.status != "PASS"
        assert run.findings()


def test_binary_ply_of_mixed_polygons_is_not_called_corrupt(trial, write):
    whole = cube().export(file_type="ply")
    quad = struct.pack("<B4i", 4, 0, 1, 3, 2)
    assert trial(SKILL, write("mixed.ply", whole[:-13] + quad)).status == "UNVERIFIED"
    assert trial(SKILL, write("cut.ply", whole[:-13])).status == "FAIL"


@pytest.mark.parametrize("end", [b"\r\n", b"\r"])
def test_text_formats_take_any_line_end(trial, write, end):
    texts = {
        "a.ply": cube().export(file_type="ply", encoding="ascii"),
        "a.stl": cube().export(file_type="stl_ascii").encode(),
    }
    run = trial(SKILL, *(write(name, text.replace(b"\n", end)) for name, text in texts.items()))
    assert [each["volume"] for each in run.result.data.values()] == pytest.approx([8, 8])


def test_point_cloud_is_unchecked(trial, save):
    run = trial(SKILL, save("scan.ply", trimesh.PointCloud(cube().vertices)))
    assert (run.status, rules(run)) == ("UNVERIFIED", ["no-triangles"])


def test_glb_cannot_take_its_geometry_from_another_file(trial, write, tmp_path):
    data = cube().export(file_type="glb")
    end = 20 + struct.unpack("<I", data[12:16])[0]
    (tmp_path / "secret.bin").write_bytes(data[end + 8 :])
    header = json.loads(data[20:end])
    header["buffers"][0]["uri"] = "../secret.bin"
    text = json.dumps(header).encode()
    glb = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text
    run = trial(SKILL, write("part.glb", glb))
    assert (run.status, run.result.data) == ("UNVERIFIED", {})


@pytest.mark.parametrize(
    ("spec", "volume"),
    [
        ({"type": "box", "size": [1, 2, 3], "scale": [-2, 1, 1], "rotate": [10, 20, 30]}, 12),
        ({"type": "sphere", "radius": 3}, 36 * np.pi),
        ({"type": "cone", "radius": 1, "height": 3}, np.pi),
        ({"type": "torus", "radius": 2, "tube_radius": 1}, 4 * np.pi**2),
    ],
)
def test_primitives_have_their_volumes(trial, spec, volume):
    run = trial(SKILL, spec=spec)
    assert (run.status, rules(run)) == ("PASS", [])
    assert facts(run)["volume"] == pytest.approx(volume, rel=0.003)


@pytest.mark.parametrize(
    ("kind", "volume"), [("union", 15), ("difference", 7), ("intersection", 1)]
)
def test_booleans_from_a_spec_file(trial, write, save, kind, volume):
    save("cube.obj", cube())
    parts = [
        {"type": "file", "path": "cube.obj"},
        {"type": "box", "size": [2, 2, 2], "translate": [1, 1, 1]},
    ]
    spec = write("part.json", json.dumps({"type": kind, "parts": parts}))
    run = trial(SKILL, root=spec.parent, action="build", spec="part.json")
    assert run.status == "PASS"
    assert trimesh.load_mesh(run.output / "part.stl").volume == pytest.approx(volume)


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ('{"type": "sphere", "radius": -1}', "radius"),
        ('{"type": "file", "path": "../outside.stl"}', "outside.stl"),
        ('{"type": "box", "size": [1, 1, 1], "scale": 0}', "empty"),
        ("[" * 5000, "Invalid JSON"),
    ],
    ids=["negative", "outside", "empty", "deep"],
)
def test_bad_spec_says_what_is_wrong(trial, write, tmp_path, spec, named):
    cube().export(tmp_path / "outside.stl")
    run = trial(SKILL, root=write("part.json", spec).parent, spec="part.json")
    assert (run.status, run.artifacts) == ("UNVERIFIED", [])
    assert named in run.findings()[0].message


def test_preview_shows_backs_of_triangles_in_orange(trial, save):
    def orange(mesh):
        picture = Image.open(trial(SKILL, save("part.stl", mesh)).output / "preview-1.png")
        red, _, blue, _ = np.asarray(picture, int).T
        return (red > blue + 50).mean()

    assert orange(cube()) == 0
    assert orange(inverted(cube())) > 0.3


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian"])
def test_a_concave_polygon_in_a_ply_has_its_true_area(trial, write, form):
    points = np.array([[0, 0, 0], [2, 0, 0], [2, 1, 0], [1, 1, 0], [1, 2, 0], [0, 2, 0]], "<f4")
    corners = np.array([1, 2, 3, 4, 5, 0], "<i4")
    header = f"ply\nformat {form} 1.0\nelement vertex 6\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz")
    header += "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    text = "".join(" ".join(map(str, row)) + "\n" for row in [*points, [6, *corners]])
    body = text.encode() if form == "ascii" else points.tobytes() + b"\6" + corners.tobytes()
    (facts,) = trial("3d-modeler", write("ell.ply", header.encode() + body)).result.data.values()
    assert (facts["triangles"], facts["area"], facts["winding_consistent"]) == (4, 3, True)
