"""The report, as a reader meets it in headless Chromium."""

import shutil
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest

import gnnexplainer as gx
from gnnexplainer.layout import NODE
from gnnexplainer.report import MOST_TARGETS
from tests.handmade import AWKWARD, HOUSE, awkward, molecule, plain, typed

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
RING = [(0, 1), (0, 5), (1, 2), (4, 5), (2, 3), (3, 4)]


@pytest.fixture(scope="module")
def browser():
    api, chromium = pytest.importorskip("playwright.sync_api"), shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report offline; afterwards, checks that it made no request, complaint or dialog."""
    page, path, faults = browser.new_page(offline=True), tmp_path / "report.html", []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_report(found, prototypes=None):
        gx.Explanations(found).report(path, prototypes)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []


def column(page, number):
    return page.locator(f"#targets td:nth-child({number})").all_text_contents()


def drawn(page, selector, field):
    return page.evaluate("([s, f]) => graph.cy.$(s).map((each) => each.data(f))", [selector, field])


def accounts():
    """45 targets: 30 houses of class "fraud" and 15 rings of class "fine"; every tenth fails its check."""
    return [
        plain(
            RING if i % 3 == 2 else HOUSE,
            label=int(i % 3 < 2),
            check=gx.Check(0.99, i / 50, 0.1, ok=i % 10 > 0),
            about={
                "node_names": {NODE: [f"account {i}", *"abcdefg"]},
                "class_names": ["fine", "fraud"],
                "x": {},
            },
        )
        for i in range(45)
    ]


def test_the_table_pages_searches_filters_and_sorts(opened):
    page = opened(accounts(), [])
    assert "holds for 40 (89%)" in page.text_content("#summary")
    assert column(page, 1) == [f"account {i}" for i in range(20)]
    page.click("#next")
    page.click("#next")
    assert column(page, 1) == [f"account {i}" for i in range(40, 45)] and page.is_disabled("#next")
    page.click("#targets th:has-text('Alone')")
    page.click("#targets th:has-text('Alone')")
    assert column(page, 5)[:2] == ["0.88", "0.86"] and page.text_content("#title") == "Node account 44"
    page.click("#targets th:has-text('Target')")
    page.fill("#search", "ACCOUNT 4")
    assert column(page, 1) == [f"account {i}" for i in (4, 40, 41, 42, 43, 44)]
    page.fill("#search", "")
    page.check("#failing")
    assert column(page, 1) == [f"account {i}" for i in range(0, 45, 10)]
    assert page.text_content("#verdict") == "Does not hold"
    page.select_option("#class-filter", label="fine")
    assert column(page, 1) == ["account 20"]
    page.fill("#search", "nobody")
    assert page.text_content("#range") == "No target matches."


def test_each_class_has_its_prototypes_which_list_their_members(opened):
    page = opened(accounts())
    assert page.locator("#classes td").all_text_contents() == ["fine", "15", "93%", "fraud", "30", "87%"]
    page.click("#classes td:text('fraud')")
    assert page.evaluate("prototypeGraphs.map((g) => [g.cy.nodes().length, g.cy.edges().length])") == [[5, 6]]
    page.click(".prototype")
    assert set(column(page, 2)) == {"fraud"} and page.text_content("#range") == "1 to 20 of 30 targets"
    page.click("#member-filter")
    assert page.text_content("#range") == "1 to 20 of 45 targets"


def test_the_slider_shows_the_prediction_and_the_edges_at_each_measured_size(opened):
    curve = np.array([0.1, 0.2, np.nan, 0.4, np.nan, np.nan, 0.8, 0.9])
    page = opened([plain(curve=curve)], [])
    assert "6 edges alone: 0.80" in page.text_content("#at-size")
    page.focus("#size")
    for key, size in [("Home", 0), ("ArrowRight", 1), ("ArrowRight", 3), ("End", 7)]:
        page.keyboard.press(key)
        assert page.text_content("#at-size").startswith(f"{size} edge")
        assert page.text_content("#at-size b") == f"{curve[size]:.2f}"
        assert drawn(page, "edge.kept", "rank") == list(range(size))
    assert page.locator(".feature").all_text_contents() == ["feature 20.75", "feature 00.25"]


def test_names_stay_text(opened):
    names = [
        "</script><img src=x onerror=alert(1)>",
        "<!--<script>",
        "$data ${script}",
        "\u2028&amp;",
        "__proto__",
    ]
    about = {"node_names": {NODE: names + AWKWARD}, "class_names": names, "feature_names": {NODE: names}}
    page = opened([plain(about=about, label=0), awkward()])
    assert column(page, 1) == [names[0], AWKWARD[0]] and column(page, 2) == [names[0], "=1+1"]
    assert drawn(page, "node.kept", "about") == names
    page.locator("#targets tbody tr").first.press("ArrowDown")
    assert page.text_content("#title") == f"Node {AWKWARD[0]}"
    assert drawn(page, "node.kept", "label")[1:] == AWKWARD[1:5]
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2


def test_types_directions_hubs_and_regressions_are_drawn(opened):
    hub = plain([(0, leaf) for leaf in range(1, 3001)], size=2000)
    regression = plain(output="regression", check=gx.Check(0.00123, -4500.0, np.nan, False))
    page = opened([typed(), hub, regression, plain([], size=0), plain(anchors=(0, 4))], [])
    rows = page.locator("#targets tbody tr")
    assert drawn(page, "node.kept", "shape") == ["ellipse", "ellipse", "rectangle"]
    assert drawn(page, "edge.directed", "rank") == [1] and "author" in page.text_content("#key")
    rows.nth(1).click()
    assert drawn(page, ".badge.kept", "label") == ["2,940+ more"]
    assert "The best 60 are drawn" in page.text_content("#at-size")
    rows.nth(2).click()
    assert page.locator("#check b").all_text_contents() == ["0.00123", "-4500", "n/a"]
    rows.nth(3).click()
    assert drawn(page, "*", "label") == ["0"]
    rows.nth(4).click()
    assert drawn(page, ".target", "label") == ["0", "4"] and len(drawn(page, ".link", "id")) == 1


def test_a_molecule_has_atoms_and_double_bonds(opened):
    pytest.importorskip("rdkit")
    page = opened([molecule()])
    assert drawn(page, ".atom.letters", "label") == ["O", "N⁺", "O⁻"]
    assert len(drawn(page, ".bond.double", "id")) == 4
    assert drawn(page, ".highlight.kept", "rank") == [0, 1, 2]


def test_an_empty_report_says_so(opened):
    assert opened([]).text_content("#summary") == "No target was explained."


def test_a_saved_file_gives_the_same_report_with_the_licence(tmp_path):
    found = gx.Explanations([typed(), replace(typed(), label=0)])
    found.save(tmp_path / "found.gx")
    found.report(tmp_path / "a.html")
    gx.load(tmp_path / "found.gx").report(tmp_path / "b.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert page == (tmp_path / "b.html").read_text(encoding="utf-8")
    assert (files("gnnexplainer.report") / "assets" / "cytoscape.LICENSE.txt").read_text(
        encoding="utf-8"
    ) in page


def test_too_many_targets_are_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match=f"at most {MOST_TARGETS:,} targets"):
        gx.Explanations([plain()] * (MOST_TARGETS + 1)).report(tmp_path / "report.html")
    assert not list(tmp_path.iterdir())
