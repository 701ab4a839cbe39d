"""Hopline as a CDK app of its own, configured by the `hopline` object of the context."""

import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aws_cdk import Annotations, App, CfnOutput, CrossStackReferences, Environment, ReferenceStrength, Stack
from aws_cdk import aws_sns as sns

from hopline_cdk.api import bare_api, host_of
from hopline_cdk.bundle import BundleError
from hopline_cdk.config import Config, ConfigError
from hopline_cdk.domain import CLOUDFRONT_REGION, certificate_for, leave_domains_unattached, record_type
from hopline_cdk.firewall import web_acl_for
from hopline_cdk.monitoring import Monitoring
from hopline_cdk.regional import Regional
from hopline_cdk.regions import Regions
from hopline_cdk.service import Hopline


def main() -> None:
    try:
        app = App() if "CDK_OUTDIR" in os.environ else _app_without_cli()
        add_stacks(app, account=os.environ.get("CDK_DEFAULT_ACCOUNT"), region=os.environ.get("CDK_DEFAULT_REGION"))
    except ConfigError as error:
        sys.exit(f"Hopline's configuration: {error}")
    except BundleError as error:
        sys.exit(str(error))
    app.synth()


def add_stacks(app: App, *, account: str | None = None, region: str | None = None) -> Stack:
    """Add every stack that the context asks for, and return the primary region's."""
    options = _options(app.node.try_get_context("hopline"))
    name = options.get("stack_name", "Hopline")
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9-]{0,63}", name)):
        raise ConfigError(f"stack_name must be a letter, then up to 63 letters, digits and hyphens, not {name!r}")
    config = Config.from_mapping(options, besides=("stack_name", "regions", "account", "attach_domains"))
    attach_domains = options.get("attach_domains", True)
    if not isinstance(attach_domains, bool):
        raise ConfigError(f"attach_domains must be true or false, not {attach_domains!r}")
    account = _account(options.get("account"), account)
    regions = Regions.parse(options["regions"]) if "regions" in options else Regions()
    region = regions.names[0] if regions.names else region

    def new_stack(suffix: str, where: str | None, purpose: str) -> Stack:
        environment = Environment(account=account, region=where)
        stack = Stack(app, name + suffix, description=purpose, env=environment, cross_region_references=True)
        # A strong reference across regions takes two custom resources, and blocks the replacement of what it names.
        CrossStackReferences.of(stack).consume(ReferenceStrength.WEAK)
        return stack

    certificate = web_acl_arn = None
    makes_certificate = config.hosted_zone_id and not config.certificate_arn
    if (makes_certificate or config.firewall) and region != CLOUDFRONT_REGION:
        if region is None:
            option = "hosted_zone_id" if makes_certificate else "waf"
            raise ConfigError(
                f"{option} needs a known region: set regions, or AWS_REGION and run the app through `cdk`"
            )
        shared = new_stack("-global", CLOUDFRONT_REGION, "Hopline: what CloudFront takes from us-east-1 only")
        certificate = certificate_for(shared, config) if makes_certificate else None
        web_acl_arn = web_acl_for(shared, config.firewall)

    primary = new_stack("", region, "Hopline, a URL shortener")
    api_ids, standby_host = {}, None
    if regions.secondaries and not config.hosted_zone_id:
        # The distribution needs the standby's address, and the standby needs the primary's tables. So the address
        # comes first, in a stack of its own.
        standby, *idle = regions.secondaries
        address = new_stack(f"-{standby}-address", standby, "Hopline: the address of the standby region")
        api_ids[standby] = bare_api(address, name.lower())
        standby_host = host_of(primary, api_ids[standby], standby)
        if idle:
            advice = f"Without hosted_zone_id, CloudFront knows two regions: {', '.join(idle)} will get no requests."
            Annotations.of(primary).add_warning_v2("hopline:idle-regions", advice)

    # CDK leaves the id `Default` out of logical ids, as Hopline does out of table names.
    service = Hopline(
        primary,
        "Default",
        config,
        certificate=certificate,
        web_acl_arn=web_acl_arn,
        regions=regions,
        standby_host=standby_host,
    )
    if not attach_domains:
        leave_domains_unattached(config, service.distribution)
    _add_outputs(primary, service, config, regions)
    for secondary in regions.secondaries:
        stack = new_stack(f"-{secondary}", secondary, "Hopline: a secondary region")
        stack.add_stack_dependency(primary, "It makes the replicas of the tables and the secrets")
        regional = Regional(
            stack, "Default", config, prefix=service.table_prefix, regions=regions, api_id=api_ids.get(secondary)
        )
        monitoring = Monitoring(stack, "Monitoring", regional, email=config.alarm_email)
        _add_regional_outputs(stack, f"https://{regional.api.host}", monitoring.topics)
    return primary


def _account(pinned: object, signed_in: str | None) -> str | None:
    """Return the account to deploy to. The CDK refuses to deploy with credentials that cannot reach a pinned one."""
    if pinned is None:
        return signed_in
    if not (isinstance(pinned, str) and re.fullmatch(r"[0-9]{12}", pinned)):
        raise ConfigError(f"account must be the 12 digits of an AWS account, in quotes, not {pinned!r}")
    return pinned


def _add_regional_outputs(stack: Stack, origin_url: str, topics: Mapping[str, sns.ITopic]) -> None:
    arns = ",".join(topic.topic_arn for topic in topics.values())
    CfnOutput(stack, "OriginUrl", value=origin_url, description="This region's HTTP API, which refuses direct calls")
    CfnOutput(stack, "AlarmTopics", value=arns, description="This region's topics for pages and for tickets")


def _add_outputs(stack: Stack, service: Hopline, config: Config, regions: Regions) -> None:
    names = regions.names or (stack.region,)
    CfnOutput(stack, "Url", value=service.url, description="The address of the short links and the API")
    edge_host = service.distribution.distribution_domain_name
    CfnOutput(stack, "CloudFrontUrl", value=f"https://{edge_host}", description="An address that needs no DNS record")
    CfnOutput(stack, "DistributionId", value=service.distribution.distribution_id, description="In CloudFront")
    CfnOutput(stack, "TablePrefix", value=service.table_prefix, description="The start of the tables' names")
    CfnOutput(stack, "Regions", value=",".join(names), description="Every region, the primary first")
    CfnOutput(stack, "ArchiveBucket", value=service.archive_bucket_name, description="The archive and the catalogue")
    if service.athena_workgroup and service.athena_database:
        CfnOutput(stack, "AthenaWorkgroup", value=service.athena_workgroup, description="Where reports run")
        CfnOutput(stack, "AthenaDatabase", value=service.athena_database, description="The tables clicks and catalogue")
    _add_regional_outputs(stack, service.origin_url, service.alarm_topics)
    CfnOutput(
        stack,
        "BlockedNames",
        value=service.blocked_names.key_value_store_arn,
        description="The list of emergency blocks. Keep this ARN where an outage cannot hide it",
    )
    elsewhere = [host for host, zone_id in config.hosts.items() if zone_id is None]
    if elsewhere:
        records = "; ".join(f"{host} {record_type(host)} {edge_host}" for host in elsewhere)
        advice = "Add each record at your DNS provider, who may call an ALIAS an ANAME or a flattened CNAME"
        CfnOutput(stack, "Step0AddDnsRecord", value=records, description=advice)
    CfnOutput(
        stack,
        "Step1GetAdminKey",
        description="Reads the first admin key",
        value=f"export HOPLINE_KEY=$(aws secretsmanager get-secret-value --region {stack.region} "
        f"--secret-id {service.admin_key.secret_arn} --query SecretString --output text)",
    )
    CfnOutput(
        stack,
        "Step2ShortenALink",
        description="Makes the first link",
        value=f'curl {service.url}/v1/links -H "Authorization: Bearer $HOPLINE_KEY" '
        """-H 'Content-Type: application/json' -d '{"destination": "https://example.com/"}'""",
    )


def _options(context: object) -> dict[str, Any]:
    if isinstance(context, str):  # from `cdk --context hopline=...`
        context = _parse("hopline", context)
    if context is None:
        return {}
    if not isinstance(context, dict):
        raise ConfigError(f"hopline must be an object, not {context!r}")
    return dict(context)


def _app_without_cli() -> App:
    """Return an app that reads cdk.json and writes to cdk.out, which is otherwise the CLI's part."""
    file = Path("cdk.json")
    project = _parse(file.name, file.read_text(encoding="utf-8")) if file.exists() else {}
    return App(outdir="cdk.out", context=project.get("context"))


def _parse(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise ConfigError(f"{name} is not JSON: {error}") from None
