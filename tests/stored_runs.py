"""Printing a stored run, whatever its verdict."""

GATED = "profile-09d52c3f3b"  # the one run in format_1/ that has thresholds


def printed(cli, command, run_id, *options):
    """A gate's status follows its verdict, which is not pinned. Any other run exits with 0."""
    code, out, err = cli.run(command, run_id, *options)
    assert code in ((0, 3) if run_id == GATED else (0,)), err
    return out
