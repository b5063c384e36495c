"""Every public name explains itself in `help()`, with an example that runs."""

import doctest
import inspect

import pytest

import maumau_agents
import maumau_env

PUBLIC = {
    name: getattr(package, name)
    for package in (maumau_env, maumau_agents)
    for name in package.__all__
}
DOCUMENTED = {"maumau_v0.env": maumau_env.maumau_v0.env} | {
    name: value
    for name, value in PUBLIC.items()
    if inspect.isclass(value) or inspect.isfunction(value)
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    value, report = DOCUMENTED[name], []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.IGNORE_EXCEPTION_DETAIL)
    for test in doctest.DocTestFinder().find(value, name, globs=dict(PUBLIC)):
        runner.run(test, out=report.append)
    assert runner.tries, f"{name} has no example."
    assert not runner.failures, "".join(report)
