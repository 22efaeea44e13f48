import gc

from av.filter import Graph

from ml.analysis import pipeline, plan
from tests.ml.analysis.cases import operation, run
from tests.ml.segment.toy_model import toy_model
from tests.ml.video.drawn import save


def test_a_stretch_leaves_no_filter_graph_to_the_next(tmp_path, monkeypatch):
    alive, run_stretch = [], pipeline.run_stretch

    def counting(*arguments):
        alive.append(sum(type(each) is Graph for each in gc.get_objects()))
        run_stretch(*arguments)

    monkeypatch.setattr(plan, "STRETCH_S", 1)
    monkeypatch.setattr(pipeline, "run_stretch", counting)
    monkeypatch.setattr("ml.analysis.machine.MOST_LANES", 1)
    gc.disable()  # a long analysis makes so few objects that the collector seldom looks at old ones
    try:
        run(save(tmp_path / "1.mp4", [operation()] * 15, rate=5), tmp_path / "out", models=(toy_model(tmp_path / "m"),))
    finally:
        gc.enable()
    assert alive[1:] == [0, 0]
