"""Settings under which a stranger's token would make a member are refused."""

import pytest

from hopline.settings import SettingError, Settings
from hopline_cdk.config import Config, ConfigError

GOOGLE = [
    "https://accounts.google.com",
    "https://accounts.google.com/",
    "HTTPS://Accounts.Google.COM.:443//",
    "https://accounts%2Egoogle.com/o/oauth2",
]


def read(issuer, **more):
    return Settings.from_environment({"HOPLINE_OIDC_ISSUER": issuer, "HOPLINE_OIDC_AUDIENCE": "hopline", **more})


@pytest.mark.parametrize("issuer", GOOGLE)
def test_google_needs_hosted_domains(issuer):
    for more in {}, {"HOPLINE_OIDC_HOSTED_DOMAINS": " , "}:
        with pytest.raises(SettingError, match="needs HOPLINE_OIDC_HOSTED_DOMAINS"):
            read(issuer, **more)
    assert read(issuer, HOPLINE_OIDC_HOSTED_DOMAINS="example.com").oidc_issuer == issuer


@pytest.mark.parametrize(
    "issuer",
    [
        "accounts.google.com",
        "https://login.microsoftonline.com/common/v2.0",
        "https://login.microsoftonline.com/Organizations/v2.0/",
        "https://login.microsoftonline.com/consumers/v2.0",
        "https://login.microsoftonline.com/{tenantid}/v2.0",
        "https://login.microsoftonline.com/9188040d-6c67-4c5b-b112-36a304b66dad/v2.0",
        "https://token.actions.githubusercontent.com",
        "https://gitlab.com/",
    ],
)
def test_an_issuer_that_is_open_to_all_is_refused(issuer):
    with pytest.raises(SettingError, match="HOPLINE_OIDC_ISSUER"):
        read(issuer)


@pytest.mark.parametrize(
    "issuer",
    [
        "https://login.microsoftonline.com/11111111-2222-3333-4444-555555555555/v2.0",
        "https://token.actions.githubusercontent.com/an-enterprise",
        "https://gitlab.example.com",
    ],
)
def test_an_organisations_own_issuer_is_taken(issuer):
    assert read(issuer).oidc_issuer == issuer


def test_a_stack_with_google_needs_hosted_domains():
    settings = {"oidc_issuer": GOOGLE[0], "oidc_audience": "hopline"}
    with pytest.raises(ConfigError, match=r"(?i)oidc_hosted_domains"):
        Config(settings=settings)
    assert Config(settings=settings | {"oidc_hosted_domains": ["example.com"]}).environment
