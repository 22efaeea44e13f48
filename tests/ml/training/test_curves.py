from xml.etree import ElementTree

from ml.training.curves import LEFT, RIGHT, TOP, draw_charts, write_curves


def test_a_curve_leaves_out_what_was_not_measured():
    loss, dice = draw_charts(b"step,rate,loss,instrument_dice,blood_dice\n5,0.1,0.37,,\n10,0.1,nan,1,\n")
    assert (loss.title, loss.latest) == ("Loss", "0.370")
    assert [text.text for text in ElementTree.fromstring(loss.svg).iter("text")] == ["0.4", "0.2", "0", "step 5"]
    assert dice.title == "Instrument Dice" and f'points="{RIGHT}.0,{TOP}.0"' in dice.svg


def test_the_file_shows_a_fine_tunes_scores_before_its_first_step(tmp_path):
    write_curves([{"step": 0, "loss": None, "blood_dice": 1}], tmp_path)
    [line] = ElementTree.parse(tmp_path / "curves.svg").iterfind(".//{*}polyline")
    assert line.get("points") == f"{LEFT}.0,{TOP}.0"
