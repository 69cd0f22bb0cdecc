from types import SimpleNamespace

from rldeck.cli import progress


def test_a_quick_run_is_not_shown_with_the_return_of_an_earlier_tenth(monkeypatch):
    monkeypatch.setattr(progress, "_RETURN_SECONDS", 3600)
    stored = iter([33.0, 480.0])
    session = SimpleNamespace(series=lambda *_, **__: SimpleNamespace(value=[next(stored)]))
    returns = progress._Returns(session)

    def shown(share):
        return returns.of(SimpleNamespace(id="run", step=1, status="running", progress=share), "return")

    assert [shown(share) for share in (0.41, 0.45, 1.0)] == [33, 33, 480]
