"""An error's remedy is a command in a terminal and a control on a page."""

import pytest

from stereoviz import api, errors, kinds
from stereoviz.errors import UserError
from stereoviz.runs import store
from stereoviz.runs.specs import DetectSpec
from stereoviz.runs.store import State


def test_the_users_own_text_is_never_taken_for_a_command():
    with pytest.raises(UserError) as raised:
        api.show("`stereoviz runs`")
    error = raised.value
    assert error.remedy == errors.LIST_RUNS and "`stereoviz runs`" in error.cause
    assert str(error) == f"{error.cause} {error.remedy.in_terminal}"
    assert error.on_page == f"{error.cause} {error.remedy.on_page}"


def test_a_failed_run_keeps_its_remedy_for_both():
    run = store.prepare(kinds.plan(DetectSpec(data="sample")))
    run.set_state(State(status="failed", cause="It needs a run.", remedy=errors.LIST_RUNS))
    assert run.state().error.remedy == errors.LIST_RUNS
    assert api.run_summary(run)["cause"].endswith(errors.LIST_RUNS.in_terminal)
    with pytest.raises(UserError) as raised:
        api.show(run.id)
    assert raised.value.remedy == errors.resume(run.id)
