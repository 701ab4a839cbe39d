import json
import re

import pytest
from aws_cdk import NestedStack, Stack, aws_cognito, aws_route53, aws_secretsmanager

from hopline.settings import Settings
from hopline_cdk import ConfigError, Hopline
from hopline_cdk.config import Config
from hopline_cdk.functions import DUCKDB_USERS
from hopline_cdk.tables import table_prefix
from tests.support.templates import (
    EVERYTHING,
    default_template,
    everything_stack,
    functions,
    new_app,
    only,
    resources,
    stack_for,
    template_of,
    templates_beside,
)

NAME = {"domain_name": "go.example.com"}
ZONE = {"hosted_zone_id": "Z0123456789ABC"}
OTHER = {"settings": {"domains": ["example.link"]}}
CERTIFICATE = "arn:aws:acm:us-east-1:123456789012:certificate/0a1b2c3d-0000-4000-8000-0123456789ab"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "hopline must be an object"),
        ("{oops", "hopline is not JSON"),
        ({"domain": "go.example.com"}, "domain is unknown. Did you mean domain_name?"),
        ({"stack_name": "my stack"}, "stack_name must be"),
        ({"domain_name": "https://go.example.com"}, "domain_name must be"),
        ({"domain_name": 7}, "domain_name must be"),
        (NAME, "domain_name needs certificate_arn"),
        (ZONE, "hosted_zone_id needs domain_name"),
        (NAME | ZONE, "hosted_zone_id needs a known region"),
        (NAME | {"hosted_zone_id": "example.com"}, "hosted_zone_id must be"),
        (NAME | {"certificate_arn": CERTIFICATE.replace("us-east-1", "eu-west-1")}, "certificate_arn must be"),
        ({"profile": "tiny"}, "profile must be standard or small, not 'tiny'"),
        ({"profile": ["small"]}, "profile must be standard or small"),
        ({"profile": "small", "click_stream_shards": 1}, "click_stream_shards needs a click stream"),
        ({"both_click_logs": "yes"}, "both_click_logs must be true or false"),
        ({"oidc_client_secret_arn": "hunter2"}, "oidc_client_secret_arn must be the whole ARN of a secret"),
        ({"settings": {"oidc_client_secret": "a"}}, "settings.oidc_client_secret cannot be set"),
        ({"screen_concurrency": 1}, "screen_concurrency must be a whole number from 2"),
        ({"athena": "false"}, "athena must be true or false"),
        ({"memory_mb": 64}, "memory_mb must be"),
        ({"memory_mb": "1024"}, "memory_mb must be"),
        ({"log_retention_days": 31}, "log_retention_days must be"),
        ({"log_retention_days": True}, "log_retention_days must be"),
        ({"click_stream_shards": 0}, "click_stream_shards must be"),
        ({"click_stream_shards": "1"}, "click_stream_shards must be"),
        ({"report_scan_limit_gb": 0}, "report_scan_limit_gb must be"),
        ({"report_scan_limit_gb": 0.5}, "report_scan_limit_gb must be"),
        ({"settings": {"archive_bucket": "mine"}}, "settings.archive_bucket cannot be set"),
        ({"settings": {"athena_workgroup": "mine"}}, "settings.athena_workgroup cannot be set"),
        ({"settings": {"click_stream": "mine"}}, "settings.click_stream cannot be set"),
        ({"settings": {"country_header": "CF-IPCountry"}}, "settings.country_header cannot be set"),
        ({"region": ["eu-west-1"]}, "region is unknown. Did you mean regions?"),
        ({"regions": "eu-west-1"}, "regions must be a list"),
        ({"regions": []}, "regions must be a list"),
        ({"regions": ["eu-west-9"]}, "regions holds 'eu-west-9'"),
        ({"regions": ["eu-west-1", "cn-north-1"]}, "regions holds 'cn-north-1'"),
        ({"regions": ["eu-west-1", "eu-west-1"]}, "regions holds eu-west-1 twice"),
        ({"settings": {"regions": ["eu-west-1"]}}, "settings.regions cannot be set"),
        ({"api_throttle": 0}, "api_throttle must be"),
        ({"alarm_email": "a@example.com, b@example.com"}, "alarm_email must be"),
        ({"waf": True}, "waf needs a known region"),
        ({"waf": "on"}, "waf must be an object"),
        ({"waf": {"blocks": []}}, "waf.blocks is unknown. Did you mean block?"),
        ({"waf": {"api_rate_limit": 5}}, "waf.api_rate_limit must be"),
        ({"waf": {"redirect_rate_limit": False}}, "waf.redirect_rate_limit must be"),
        ({"waf": {"allow": "192.0.2.0/24"}}, "waf.allow must be a list"),
        ({"waf": {"allow": ["192.0.2.1/24"]}}, "waf.allow must list addresses"),
        ({"waf": {"block": ["0.0.0.0/0"]}}, "waf.block holds a /0"),
        ({"shared_cache": "yes"}, "shared_cache must be"),
        ({"web_risk_key_secret_arn": "web-risk"}, "web_risk_key_secret_arn must be"),
        ({"settings": {"web_risk_key": "key"}}, "settings.web_risk_key cannot be set"),
        ({"settings": {"cache_url": "redis://cache"}}, "settings.cache_url cannot be set"),
        ({"reserved_concurrency": {"invalidate": 1}}, "reserved_concurrency.invalidate must be a whole number from 2"),
        ({"reserved_concurrency": 5}, "reserved_concurrency must be an object"),
        ({"reserved_concurrency": {"redirects": 5}}, "reserved_concurrency.redirects is unknown"),
        ({"reserved_concurrency": {"redirect": 0}}, "reserved_concurrency.redirect must be"),
        ({"settings": {"ratelimit": 1}}, "settings.ratelimit is unknown. Did you mean rate_limit?"),
        ({"settings": {"rate_limit": -1}}, "settings.rate_limit must be a whole number"),
        ({"settings": {"rate_limit": 1.5}}, "settings.rate_limit must be"),
        ({"settings": {"deny_hosts": ["a/b"]}}, "settings.deny_hosts must list host names"),
        ({"settings": {"table_prefix": "mine"}}, "settings.table_prefix cannot be set"),
        ({"settings": {"admin_key": "k" * 40}}, "settings.admin_key cannot be set"),
        ({"settings": {"deny_hosts": [f"host{n}.example" for n in range(300)]}}, "settings take 4,"),
        ({"settings": {"assetlinks": [{"a": "b"}] * 250}}, "settings take 3,"),
        ({"settings": {"assetlinks": {"a": 1}}}, "settings.assetlinks must be a list"),
        ({"settings": {"oidc_issuer": "https://id.example"}}, "settings.oidc_issuer needs settings.oidc_audience"),
        (OTHER, "settings.domains needs domain_name"),
        (NAME | {"settings": {"domains": ["go.example.com"]}}, "settings.domains may not list the default"),
        (NAME | {"settings": {"domains": ["origin.go.example.com"]}}, "settings.domains may not list origin."),
        (NAME | {"settings": {"domains": ["192.0.2.1"]}}, "each of settings.domains must be a host name"),
        (NAME | {"settings": {"domains": {"a.example": {"root": ""}}}}, "settings.domains is wrong for a.example"),
        (NAME | ZONE | OTHER | {"regions": ["us-east-1"]}, "domain_zones needs the zone of example.link"),
        (NAME | {"domain_zones": {"example.link": "Z0LINK"}}, "domain_zones needs settings.domains"),
        (NAME | OTHER | {"domain_zones": {"example.lnk": "Z0LINK"}}, "domain_zones.example.lnk is unknown"),
        (NAME | OTHER | {"domain_zones": {"example.link": "link"}}, "domain_zones.example.link must be the id"),
    ],
)
def test_a_bad_value_fails_the_synth_by_name(options, message):
    with pytest.raises(ConfigError, match=f"^{re.escape(message)}"):
        stack_for(options)


def test_choices_reach_the_functions():
    options = {
        "stack_name": "Staging",
        "memory_mb": 384,
        "log_retention_days": 7,
        "reserved_concurrency": {"redirect": 50},
        "settings": {"rate_limit": 100, "deny_hosts": ["a.example", "b.example"], "allow_private_destinations": True},
    }
    template = template_of(stack_for(json.dumps(options)))
    for name, function in functions(template).items():
        variables = function["Environment"]["Variables"]
        chosen = {k: v for k, v in variables.items() if isinstance(v, str) and "ATHENA" not in k}
        assert Settings.from_environment(chosen) == Settings(
            rate_limit=100,
            deny_hosts=("a.example", "b.example"),
            allow_private_destinations=True,
            table_prefix="staging",
        )
        assert function["MemorySize"] == (512 if name in DUCKDB_USERS else 384)
        assert function.get("ReservedConcurrentExecutions") == (50 if name == "redirect" else None)
    assert {log["RetentionInDays"] for log in resources(template, "Logs::LogGroup").values()} == {7}


def test_each_domain_with_a_zone_gets_records_and_a_name_on_the_certificate_from_us_east_1():
    zones = {"go.example.com": "Z0123456789ABC", "example.link": "Z0LINK", "xn--bcher-kva.example": "Z0BOOKS"}
    templates = templates_beside(everything_stack())
    assert {stack.stack_name: stack.region for stack in everything_stack().dependencies} == {
        "Hopline-global": "us-east-1"
    }
    certificate = only(templates["Hopline-global"], "CertificateManager::Certificate")
    assert sorted([certificate["DomainName"], *certificate["SubjectAlternativeNames"]]) == sorted(zones)
    assert {each["DomainName"]: each["HostedZoneId"] for each in certificate["DomainValidationOptions"]} == zones
    template = templates["Hopline"]
    records = [record for record in resources(template, "Route53::RecordSet").values() if "Region" not in record]
    assert {(record["Name"], record["Type"], record["HostedZoneId"]) for record in records} == {
        (f"{host}.", kind, zone) for host, zone in zones.items() for kind in ("A", "AAAA")
    }
    assert sorted(only(template, "CloudFront::Distribution")["DistributionConfig"]["Aliases"]) == sorted(zones)
    assert "Step0AddDnsRecord" not in template["Outputs"]


@pytest.mark.parametrize("function", ["redirect", "create", "manage", "analytics"])
def test_domains_and_app_link_files_reach_a_function_as_cdk_json_has_them(function):
    variables = functions(templates_beside(everything_stack())["Hopline"])[function]["Environment"]["Variables"]
    settings = Settings.from_environment({name: text for name, text in variables.items() if isinstance(text, str)})
    assert settings.base_url == "https://go.example.com"
    assert set(settings.domains) == {"example.link", "xn--bcher-kva.example"}
    assert settings.domains["example.link"].assetlinks == [{"relation": ["all"]}]
    assert settings.apple_app_site_association == EVERYTHING["settings"]["apple_app_site_association"]
    assert settings.assetlinks == []


def test_domains_hosted_elsewhere_are_told_which_records_to_add():
    others = {"settings": {"domains": ["a.example", "b.example"]}, "domain_zones": {"a.example": "Z0A"}}
    template = template_of(stack_for(NAME | others | {"certificate_arn": CERTIFICATE}))
    distribution = only(template, "CloudFront::Distribution")["DistributionConfig"]
    assert distribution["ViewerCertificate"]["AcmCertificateArn"] == CERTIFICATE
    assert distribution["Aliases"] == ["go.example.com", "a.example", "b.example"]
    assert {record["Name"] for record in resources(template, "Route53::RecordSet").values()} == {"a.example."}
    advice = json.dumps(template["Outputs"]["Step0AddDnsRecord"]["Value"])
    assert re.findall(r"([\w.]+) (CNAME|ALIAS) ", advice) == [("go.example.com", "CNAME"), ("b.example", "ALIAS")]


def test_two_imported_constructs_share_no_name():
    stack = Stack(new_app(), "Marketing")
    Hopline(stack, "Public")
    Hopline(stack, "Staff", Config(settings={"allow_private_destinations": True}))
    template = template_of(stack)
    names = [table["TableName"] for table in resources(template, "DynamoDB::GlobalTable").values()]
    names += [function["Name"] for function in resources(template, "CloudFront::Function").values()]
    names += [log["Name"] for log in resources(template, "CloudFront::RealtimeLogConfig").values()]
    named = {"CloudFront::KeyValueStore": "Name", "SecretsManager::Secret": "Name", "SNS::Topic": "TopicName"}
    for kind, name in (named | {"CloudWatch::Dashboard": "DashboardName"}).items():
        names += [resource[name] for resource in resources(template, kind).values()]
    for kind in ("CachePolicy", "OriginRequestPolicy", "ResponseHeadersPolicy"):
        names += [policy[f"{kind}Config"]["Name"] for policy in resources(template, f"CloudFront::{kind}").values()]
    assert {"marketing.public-links", "marketing.staff-links"} < {name for name in names if isinstance(name, str)}
    assert len({json.dumps(name) for name in names}) == len(names)


def test_a_nested_stack_gives_tables_a_name_that_is_known_at_synth():
    assert table_prefix(NestedStack(Stack(new_app(), "Outer"), "Short links")) == "outer.short_links"


@pytest.mark.parametrize(
    ("options", "message"), [(NAME | ZONE, "certificate_arn is needed"), ({"waf": True}, "waf needs")]
)
def test_the_construct_cannot_make_a_certificate_or_a_firewall_outside_us_east_1(options, message):
    with pytest.raises(ConfigError, match=f"^{message}"):
        Hopline(Stack(new_app(), "Anywhere"), "Links", Config(**options))


def test_short_urls_on_the_old_host_outlive_a_new_domain(sqlite_service):
    before, after = default_template(), templates_beside(everything_stack())["Hopline"]
    assert resources(before, "CloudFront::Distribution").keys() == resources(after, "CloudFront::Distribution").keys()

    old = sqlite_service.admin.shorten("https://example.com/old")
    sqlite_service.configure(base_url="https://new.example.com")
    assert sqlite_service.admin.read(old)["short_url"] == f"https://new.example.com/{old['alias']}" != old["short_url"]
    assert sqlite_service.visitor.get(old["short_url"]).headers["location"] == "https://example.com/old"


def test_a_construct_takes_references_to_the_apps_own_resources():
    stack = Stack(new_app(), "Marketing", env={"account": "123456789012", "region": "us-east-1"})
    pool, secret = aws_cognito.UserPool(stack, "People"), aws_secretsmanager.Secret(stack, "WebRisk")
    zone = aws_route53.HostedZone(stack, "Zone", zone_name="example.com")
    settings = {"oidc_issuer": pool.user_pool_provider_url, "oidc_audience": pool.add_client("App").user_pool_client_id}
    references = {"hosted_zone_id": zone.hosted_zone_id, "web_risk_key_secret_arn": secret.secret_arn}
    Hopline(stack, "Links", Config(**NAME, **references, settings=settings))
    template = template_of(stack)
    assert "Token[" not in (text := json.dumps(template))
    assert f'"HOPLINE_OIDC_ISSUER": {json.dumps(stack.resolve(pool.user_pool_provider_url))}' in text
    assert only(template, "CertificateManager::Certificate")["DomainValidationOptions"][0]["HostedZoneId"] == (
        stack.resolve(zone.hosted_zone_id)
    )
