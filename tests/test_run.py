import venv

import run


def test_it_installs_once_into_an_environment_that_links_to_its_python(tmp_path, monkeypatch):
    installs = []
    monkeypatch.setattr(run, "ENVIRONMENT", tmp_path)
    monkeypatch.setattr(venv.EnvBuilder, "_setup_pip", lambda *arguments: None)
    monkeypatch.setattr(run.subprocess, "call", lambda command, cwd: installs.append(command[-1]))
    for extra in ("", "", "[dev]"):
        run.install(extra)
    assert installs == [".", ".[dev]"]
    assert (tmp_path / "bin" / "python").is_symlink()
