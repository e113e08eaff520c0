"""Groups: whom a model treats worst, alone or beside a second model."""

from stereoviz.ui import chrome, groups, new_profile

with chrome.page("Groups", "Does it treat groups differently?"):
    with chrome.showing_errors():
        groups.profile()
    new_profile.form()
