"""A stack in each region: what each owns, what it may reach, and how a request finds it."""

import json

import pytest

from hopline.settings import Settings
from tests.support.roles import grants, wildcards
from tests.support.templates import (
    EVERYTHING,
    default_template,
    everything_stack,
    functions,
    only,
    resources,
    stack_for,
    templates_beside,
    two_region_stack,
)

PRIMARY, *SECONDARIES = REGIONS = EVERYTHING["regions"]


def in_region(region):
    return templates_beside(everything_stack())["Hopline" if region == PRIMARY else f"Hopline-{region}"]


def variables(template):
    return {name: function["Environment"]["Variables"] for name, function in functions(template).items()}


def replicas(template):
    tables = resources(template, "DynamoDB::GlobalTable").values()
    return {table["TableName"]: {replica["Region"] for replica in table["Replicas"]} for table in tables}


def test_stacks_stand_in_their_regions_and_deploy_after_what_they_need():
    stacks = two_region_stack().node.root.synth().stacks
    order = {s.stack_name: {d.id for d in s.dependencies if not d.id.endswith(".assets")} for s in stacks}
    assert {s.stack_name: s.environment.region for s in stacks} == {
        "Hopline": "us-east-1",
        "Hopline-eu-west-1": "eu-west-1",
        "Hopline-eu-west-1-address": "eu-west-1",
    }
    assert order["Hopline"] == {"Hopline-eu-west-1-address"}
    assert "Hopline" in order["Hopline-eu-west-1"]
    assert everything_stack().region == PRIMARY  # and not the region of the shell


def test_a_new_region_changes_only_a_tables_replicas_and_takes_no_resource_away():
    before, after = default_template(), templates_beside(two_region_stack())["Hopline"]
    for name, table in resources(before, "DynamoDB::GlobalTable").items():
        assert after["Resources"][name]["Properties"] | {"Replicas": None} == table | {"Replicas": None}
    assert before["Resources"].keys() <= after["Resources"].keys()


def test_the_primary_owns_the_replicas_and_each_region_its_counters():
    everywhere = {f"hopline-{table}": set(REGIONS) for table in ("links", "receipts", "keys", "events")}
    assert replicas(in_region(PRIMARY)) == everywhere | {"hopline-counters": {PRIMARY}, "hopline-clicks": {PRIMARY}}
    for region in SECONDARIES:
        assert replicas(in_region(region)) == {"hopline-counters": {region}}
        assert list(resources(in_region(region), "DynamoDB::GlobalTable")) == ["TablesCountersF3818E58"]


def test_the_outputs_list_the_regions_with_one_too():
    assert in_region(PRIMARY)["Outputs"]["Regions"]["Value"] == ",".join(REGIONS)
    assert default_template()["Outputs"]["Regions"]["Value"] == {"Ref": "AWS::Region"}


@pytest.mark.parametrize("region", REGIONS)
def test_functions_know_every_region_and_only_the_primarys_know_clicks_and_the_edge(region):
    told = variables(in_region(region))
    for each in told.values():
        settings = Settings.from_environment({name: value for name, value in each.items() if isinstance(value, str)})
        assert (settings.regions, settings.table_prefix) == (tuple(REGIONS), "hopline")
    primarys = [
        "analytics" in told,
        "HOPLINE_CLICK_STREAM" in told["sweeper"],
        "HOPLINE_DISTRIBUTION_ID" in told["invalidate"],
        bool(resources(in_region(region), "Kinesis::Stream")),
    ]
    assert primarys == [region == PRIMARY] * 4
    assert told["screen"]["HOPLINE_WEB_RISK_KEY_SECRET"].split(":")[3] == region


def test_a_region_with_nothing_to_clear_has_no_invalidate_queue():
    told = variables(templates_beside(two_region_stack())["Hopline-eu-west-1"])
    assert told.keys() >= {"redirect", "create", "manage", "sweeper", "changes", "reclaim"}
    assert told.keys().isdisjoint({"analytics", "invalidate", "screen"})
    assert "HOPLINE_RECLAIM_QUEUE" in told["changes"]
    assert told["changes"].keys().isdisjoint({"HOPLINE_INVALIDATE_QUEUE", "HOPLINE_SCREEN_QUEUE"})


@pytest.mark.parametrize("region", REGIONS)
def test_functions_reach_every_home_their_own_keys_and_the_primarys_clicks(region):
    template = in_region(region)

    def reach(function, action, table):
        found = [resource for granted, resource in grants(template, function) if granted == f"dynamodb:{action}"]
        return {name.rpartition(":")[0] or region for name in found if name.endswith(f"table/hopline-{table}")}

    for table in "links", "receipts", "events":
        assert reach("create", "PutItem", table) == set(REGIONS)
    for function in "redirect", "create", "manage", "sweeper", "reclaim", "screen":
        assert reach(function, "GetItem", "counters") == set(REGIONS)
    assert reach("redirect", "GetItem", "links") == set(REGIONS)
    assert reach("create", "BatchGetItem", "keys") == {region}
    assert reach("create", "GetItem", "keys") == {region, PRIMARY}  # which has the record of hosts
    assert reach("manage", "GetItem", "keys") == {region, PRIMARY}  # which has the webhooks
    assert reach("manage", "Query", "clicks") == {PRIMARY}
    assert not [function for function in functions(template) if wildcards(template, function)]


@pytest.mark.parametrize("region", SECONDARIES)
def test_a_secondary_reads_its_own_replicas_stream(region):
    template = in_region(region)
    ((name, lookup),) = (found for found in template["Resources"].items() if found[1]["Type"] == "Custom::AWS")
    call = json.loads(lookup["Properties"]["Create"])
    assert (call["action"], call["parameters"]) == ("describeTable", {"TableName": "hopline-links"})
    assert "region" not in call
    sources = [mapping["EventSourceArn"] for mapping in resources(template, "Lambda::EventSourceMapping").values()]
    assert {"Fn::GetAtt": [name, "Table.LatestStreamArn"]} in sources
    assert ("dynamodb:GetRecords", f"{name}.Table.LatestStreamArn") in grants(template, "changes")


@pytest.mark.parametrize("region", SECONDARIES)
def test_a_secondary_uses_replicas_of_the_primarys_secrets_and_needs_none_of_its_outputs(region):
    template = in_region(region)
    admin_key, origin = resources(in_region(PRIMARY), "SecretsManager::Secret").values()
    assert all({"Region": region} in secret["ReplicaRegions"] for secret in (admin_key, origin))
    manage = variables(template)["manage"]
    assert manage["HOPLINE_ADMIN_KEY_SECRET"] == admin_key["Name"]
    assert manage["HOPLINE_ORIGIN_SECRET"].startswith(f"{{{{resolve:secretsmanager:{origin['Name']}:")
    (readable,) = (arn for action, arn in grants(template, "manage") if action == "secretsmanager:GetSecretValue")
    assert readable.endswith(f":{region}:123456789012:secret:{admin_key['Name']}-??????")
    assert "Fn::GetStackOutput" not in json.dumps(template)


@pytest.mark.parametrize("region", REGIONS)
def test_with_a_zone_each_region_answers_for_one_origin_name_while_it_is_healthy(region):
    template = in_region(region)
    (origin,) = only(in_region(PRIMARY), "CloudFront::Distribution")["DistributionConfig"]["Origins"]
    (record,) = (record for record in resources(template, "Route53::RecordSet").values() if "Region" in record)
    check = resources(template, "Route53::HealthCheck")[record["HealthCheckId"]["Ref"]]["HealthCheckConfig"]
    assert (record["Name"], record["Region"], record["SetIdentifier"]) == (f"{origin['DomainName']}.", region, region)
    assert only(template, "ApiGatewayV2::DomainName")["DomainName"] == origin["DomainName"] == "origin.go.example.com"
    assert only(template, "CertificateManager::Certificate")["DomainName"] == origin["DomainName"]
    assert (check["Type"], check["ResourcePath"]) == ("HTTPS", "/healthz")
    api, place, _ = check["FullyQualifiedDomainName"]["Fn::Join"][1]
    assert (api, place) == (only(template, "ApiGatewayV2::ApiMapping")["ApiId"], f".execute-api.{region}.")


def test_without_a_zone_redirects_fail_over_and_the_api_stays_with_the_primary():
    templates = templates_beside(two_region_stack())
    config = only(templates["Hopline"], "CloudFront::Distribution")["DistributionConfig"]
    origins = {origin["Id"]: origin for origin in config["Origins"]}
    (group,) = config["OriginGroups"]["Items"]
    first, second = (origins[member["OriginId"]] for member in group["Members"]["Items"])
    assert config["DefaultCacheBehavior"]["TargetOriginId"] == group["Id"]
    assert group["FailoverCriteria"]["StatusCodes"]["Items"] == [429, 500, 502, 503, 504]
    assert first["OriginCustomHeaders"] == second["OriginCustomHeaders"]
    for behaviour in config["CacheBehaviors"]:
        assert origins[behaviour["TargetOriginId"]]["DomainName"] == first["DomainName"]

    standby, place, _ = second["DomainName"]["Fn::Join"][1]
    routed = only(templates["Hopline-eu-west-1"], "ApiGatewayV2::Stage")["ApiId"]
    assert place == ".execute-api.eu-west-1."
    for reference in standby, routed:
        assert reference["Fn::GetStackOutput"]["StackName"] == "Hopline-eu-west-1-address"


def test_a_third_region_without_a_zone_is_warned_of_and_nothing_else_is():
    def warnings(stack):
        messages = [message for artifact in stack.node.root.synth().stacks for message in artifact.messages]
        return [message.entry.data for message in messages]

    (warning,) = warnings(stack_for({"regions": REGIONS}))
    assert f"{REGIONS[2]} will get no requests" in warning
    assert warnings(everything_stack()) == []
