"""Reading what a stored run says, whatever its words."""

from stereoviz import api, kinds

GATED = "profile-09d52c3f3b"  # the one run in format_1/ that has thresholds


def printed(cli, command, run_id, *options):
    """A gate's status follows its verdict, which is not pinned. Any other run exits with 0."""
    code, out, err = cli.run(command, run_id, *options)
    assert code in ((0, 3) if run_id == GATED else (0,)), err
    return out


def finding(run_id, topic):
    [found] = [one for one in kinds.view_of(api.show(run_id)).findings() if one.topic == topic]
    return found


def shown_finding(cli, run_id, topic):
    """A finding that `show` must print."""
    found = finding(run_id, topic)
    assert found.text and found.text in cli.text("show", run_id)
    return found
