import pytest

from browsers import find_browser


@pytest.mark.parametrize("ci", ["true", "false", "1", "True", "", None])
def test_a_missing_browser_fails_in_ci_and_is_skipped_elsewhere(monkeypatch, ci):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CI", raising=False)
    if ci is not None:
        monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception)) as outcome:
        find_browser("firefox")
    assert outcome.type is (pytest.fail.Exception if ci == "true" else pytest.skip.Exception)
