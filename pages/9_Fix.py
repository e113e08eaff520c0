"""Fix: what removes a bias, what that costs, and the fixed model."""

from stereoviz.ui import chrome, fix

with chrome.page("Fix", "What fixes it, and at what cost?"):
    with chrome.showing_errors():
        fix.stored()
    fix.form()
