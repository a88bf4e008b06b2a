import json
import re

from page import button, cell, fill, run, source, tab
from playwright.sync_api import expect
from projects import notebook

PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="
DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="90"/>'


def held_until(file):
    return f"import os, time\nwhile not os.path.exists({str(file)!r}): time.sleep(0.02)\n"


def test_the_keys_run_add_move_retype_and_delete_cells(page, agent, root):
    (root / ".chelate/agent-was-here").unlink(missing_ok=True)
    fill(page, 0, "import os; answer = 6 * 7; answer")
    page.keyboard.press("Shift+Enter")
    expect(cell(page, 0).locator(".output")).to_have_text("42")
    expect(source(page, 0).locator("span").first).to_have_text("import")
    expect(source(page, 1)).to_be_focused()
    page.keyboard.insert_text("# Period\n$T = 2\\pi\\sqrt{L/g}$, and $a_1 * b_2 * \\mathbb{RE}$")
    page.keyboard.press("Escape")
    page.keyboard.press("m")
    expect(cell(page, 1).locator("h1")).to_have_text("Period")
    expect(cell(page, 1).locator("math msqrt")).to_be_visible()
    expect(cell(page, 1).locator("math")).to_contain_text(["T", "ℝ𝔼"])
    page.keyboard.press("Alt+ArrowUp")
    expect(cell(page, 0)).to_contain_text("Period")
    page.keyboard.type("dd")
    expect(page.locator(".cell")).to_have_count(1)
    page.keyboard.press("z")
    expect(source(page, 0)).to_be_focused()
    assert [view.cell_type for view in agent.nb_get().cells] == ["markdown", "code"]
    assert not (root / ".chelate/agent-was-here").exists()


def test_completions_come_from_the_kernel(page):
    expect(run(page, 0, "globals()['made' + '_up'] = ''").locator(".status.ok")).to_be_visible()
    fill(page, 0, "'😀'; ")
    page.keyboard.type("made_up.zf")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text([re.compile("zfill")])
    page.wait_for_timeout(100)  # CodeMirror ignores a key that follows the list too closely.
    page.keyboard.press("Tab")
    expect(source(page, 0)).to_have_text("'😀'; made_up.zfill")


def test_cells_queue_stream_and_stop(page, agent, tmp_path):
    bar = "from tqdm import tqdm\nbar = tqdm(total=2, mininterval=0)\nbar.update()\n"
    bar += "print('between', flush=True)\n"
    fill(page, 0, f"{bar}{held_until(tmp_path / 'go')}bar.update()\n{held_until(tmp_path / 'no')}")
    agent.nb_add_cell(source="'second'")
    expect(cell(page, 1)).to_contain_text("second")
    button(page, "Run All").click()
    expect(cell(page, 0).locator(".status")).to_have_text(re.compile(r"Executing \d+\.\d s"))
    expect(cell(page, 1).locator(".status")).to_contain_text("Queued")
    expect(cell(page, 0).locator(".stderr")).to_have_text(re.compile(r"^\s*50%[^%]*$"))
    (tmp_path / "go").touch()
    expect(cell(page, 0).locator(".stderr")).to_have_text(re.compile(r"^100%[^%]*$"))
    button(page, "Interrupt").click()
    expect(cell(page, 0).locator(".status")).to_contain_text("Interrupted")
    expect(cell(page, 1).locator(".status, .output")).to_have_count(0)


def test_restarting_loses_variables_and_clearing_loses_outputs(page):
    kept, outputs = page.locator(".variable", has_text="kept"), page.locator(".output")
    for label, variables, shown in [
        ("Clear Outputs", 1, 0),
        ("Restart", 0, 1),
        ("Restart & Clear", 0, 0),
    ]:
        run(page, 0, f"kept = {label!r}; kept")
        expect(outputs).to_contain_text(label)
        expect(kept).to_contain_text(label)
        button(page, label).click()
        expect(outputs).to_have_count(shown)
        expect(kept).to_have_count(variables)


def test_a_kernel_that_dies_says_so_and_restarts(page):
    expect(run(page, 0, "import os; os._exit(1)").locator(".status.dead")).to_be_visible()
    expect(page.locator(".banner")).to_contain_text("The kernel has died")
    button(page, "Restart").click()
    expect(run(page, 0, "'y' * 10**7").locator(".value")).to_contain_text("[... cut ...]")


def test_long_text_folds_and_figures_share_a_row_and_zoom(page):
    figures = f"from IPython.display import SVG; display(*[SVG({DRAWING!r})] * 2)"
    outputs = run(page, 0, f"print(*range(100), sep='\\n')\n{figures}").locator(".outputs")
    expect(outputs.locator("img")).to_have_count(2)
    assert len({image.bounding_box()["y"] for image in outputs.locator("img").all()}) == 1
    expect(outputs).not_to_contain_text("50")
    button(outputs, "Show 76 more lines").click()
    expect(outputs).to_contain_text("50")
    outputs.locator("img").first.click()
    assert page.locator("dialog img").bounding_box()["width"] > 1000


def test_a_frame_leads_to_its_line_and_an_edit_makes_later_cells_stale(page, agent):
    agent.nb_add_cell(source="half(0)")
    fill(page, 0, "def half(x):\n    y = x\n    return 1 / y")
    button(page, "Run All").click()
    page.get_by_role("link", name="Cell In[1], line 3").click()
    expect(source(page, 0)).to_be_focused()
    page.keyboard.insert_text("    return y / 2")
    expect(cell(page, 0).locator(".outdated")).to_contain_text("edited since it ran")
    expect(cell(page, 1).locator(".outdated")).to_contain_text("reads half from [1]")
    button(page, "Run stale cells (2)").click()
    expect(cell(page, 1).locator(".output")).to_have_text("0.0")
    expect(page.locator(".stale")).to_have_count(0)


def test_notebooks_open_and_save_by_themselves(page, root):
    file, held = root / "opened.ipynb", []
    file.write_text(notebook("1 + 1"))
    button(page, "Open").click()
    button(page, "opened.ipynb").click()
    expect(source(page, 0)).to_have_text("1 + 1")
    page.route("**/api/tool", lambda route: held.append(route))
    fill(page, 0, "2 + 2")
    expect(page.get_by_title("Unsaved changes")).to_be_visible()
    page.unroute("**/api/tool")
    expect(page.get_by_title("Unsaved changes")).to_be_hidden()
    assert json.loads(file.read_text())["cells"][0]["source"] == ["2 + 2"]
    page.get_by_title("Save as").click()
    page.get_by_label("A path in the workspace").fill("copies/副本")
    page.keyboard.press("Enter")
    expect(page).to_have_title("副本.ipynb · Chelate")
    assert "2 + 2" in (root / "copies/副本.ipynb").read_text()


def test_a_notebooks_markup_is_shown_and_never_run(page, agent, root):
    (root / "my plot.svg").write_text(DRAWING)
    script = "top.document.title = 'ran'"
    markup = f'<script>{script}</script><img src="{PIXEL}" onload="{script}">'
    markup += '<style>.top { display: none }</style><table class="banner"><td>cell</table>'
    agent.nb_add_cell(cell_type="markdown", source=f"{markup}\n\n![plot](my%20plot.svg)")
    outputs = run(page, 0, f"from IPython.display import HTML\nprint('<b>')\nHTML({markup!r})")
    expect(outputs.frame_locator("iframe").locator("td")).to_be_in_viewport()
    expect(outputs.locator(".stdout")).to_have_text("<b>")
    expect(page.get_by_alt_text("plot")).to_have_js_property("naturalWidth", 300)
    expect(cell(page, 1).locator("td")).to_have_text("cell")
    expect(cell(page, 1).locator("script, style, [onload], .banner")).to_have_count(0)
    assert page.title() != "ran"
    expect(tab(page, "Gates")).to_be_visible()


def test_a_long_notebook_builds_only_the_cells_near_the_screen(page, agent, root):
    (root / "long.ipynb").write_text(notebook(*(f"x = {n}\ny = x\nx + y" for n in range(300))))
    agent.nb_open("long.ipynb")
    expect(page.locator(".cell")).to_have_count(300)
    cell(page, 299).scroll_into_view_if_needed()
    expect(source(page, 299)).to_contain_text("x = 299")
    assert page.locator(".cm-editor").count() < 60


def test_a_flood_of_output_reaches_the_page_cut_and_the_disk_whole(page, root):
    flood = run(page, 0, "for _ in range(1000): print(('x' * 99 + '\\n') * 1000, end='')")
    expect(flood.locator(".status.ok")).to_be_visible()
    note = flood.get_by_text("The whole text is in").inner_text()
    file = root / note.removeprefix("The whole text is in ")
    assert file.stat().st_size == 100_000_000
    assert len(page.content()) < 200_000
    file.unlink()
