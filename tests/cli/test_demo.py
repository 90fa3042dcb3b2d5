from matplotlib.image import imread

import gnnexplainer as gx
from gnnexplainer.cli import main


def test_the_demo_explains_every_house_node_and_ends_with_prototypes(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path / "new")]) == 0
    found, printed = gx.load(tmp_path / "new" / "explanations.gx"), capsys.readouterr().out
    held = sum(e.check.ok for e in found)
    assert [e.target for e in found] == list(range(300, 700)) and held >= 380
    assert f"keep {held} of the 400 predictions" in printed
    assert "class top" in printed.split("in common")[1]
    for name in ("explanations.png", "prototypes.png"):
        assert imread(tmp_path / "new" / name)[..., :3].std() > 0.02
    assert "<html" in (tmp_path / "new" / "report.html").read_text(encoding="utf-8")


def test_the_demo_keeps_a_users_own_file(tmp_path, capsys):
    (tmp_path / "report.html").write_text("mine")
    assert main(["demo", "--out", str(tmp_path)]) == 1
    assert "would replace" in capsys.readouterr().err
    assert (tmp_path / "report.html").read_text() == "mine"
