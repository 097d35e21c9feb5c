"""`primacy doctor`."""

from primacy.errors import PrimacyError


def main() -> None:
    """Check devices, simulators, rendering, the data cache and optional programs.

    Each line is ok, missing (only some commands need it) or broken, and names any remedy.
    The exit status is 1 only if something is broken.

    Example: primacy doctor
    """
    from primacy.doctor import check_machine

    checks = check_machine()
    for check, status, detail in checks.itertuples(index=False):
        print(f"{status:<9}{check:<19}{detail}")
    if broken := list(checks.query("status == 'broken'")["check"]):
        raise PrimacyError(f"Broken: {', '.join(broken)}. The remedies are above.")
