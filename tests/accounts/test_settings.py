import pytest

from studyapp.settings.accounts import oidc_settings, second_factor_required

OIDC = {
    "METAPHASE_OIDC_URL": "https://login.example.org/realms/staff",
    "METAPHASE_OIDC_CLIENT_ID": "metaphase",
    "METAPHASE_OIDC_CLIENT_SECRET": "hush-hush",
}


@pytest.mark.parametrize(
    ("url", "choice", "required"),
    [
        ("", "", False),
        ("http://localhost:8000", "", False),
        ("http://[::1]:8000", "", False),
        ("https://study.example.org", "", True),
        (" HTTPS://localhost/", "", True),
        ("http://lab.example.org", "", True),
        ("https://study.example.org", "Optional", False),
        ("", "required", True),
    ],
)
def test_a_server_that_others_reach_requires_a_second_factor(url, choice, required):
    given = {"METAPHASE_URL": url, "METAPHASE_SECOND_FACTOR": choice}
    assert second_factor_required(given) is required


def test_an_unknown_choice_stops_the_start():
    with pytest.raises(SystemExit, match="'required' or 'optional'"):
        second_factor_required({"METAPHASE_SECOND_FACTOR": "no"})


@pytest.mark.parametrize("name", OIDC)
def test_half_a_provider_stops_the_start(name):
    with pytest.raises(SystemExit, match=f"Set {name},") as stop:
        oidc_settings(OIDC | {name: " "})
    assert "hush" not in str(stop.value)


@pytest.mark.parametrize(
    "url",
    ["http://login.example.org", "login.example.org", "https://", "https://[", "https://a/?b"],
)
def test_a_provider_needs_https(url):
    with pytest.raises(SystemExit, match="start with https://"):
        oidc_settings(OIDC | {"METAPHASE_OIDC_URL": url})


@pytest.mark.parametrize("end", ["", "/", "/.well-known/openid-configuration"])
def test_each_way_of_writing_the_issuer_names_the_same_provider(end):
    issuer = OIDC["METAPHASE_OIDC_URL"]
    assert oidc_settings(OIDC | {"METAPHASE_OIDC_URL": issuer + end})["OIDC_URL"] == issuer
