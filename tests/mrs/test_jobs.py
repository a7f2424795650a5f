import logging
import time

import pytest

from landform import Action, sdk
from landform.bundled.flexibleengine.provider import FlexibleEngine
from tests.support.clouds import ROOT, reference_in
from tests.support.commands import run
from tests.support.mrs import ACCESS_KEY, PASSWORD, RUNNING, SECRET_KEY, error

PROGRAM = {"program_path": "obs://b/p.jar", "parameters": "in out"}
OPTIONS = {"program_parameters": {"--z": "1", "--a": "2"}}
QUERY = {"sql": "select a, b, c from t"}
JOBS = [
    ({"type": "MapReduce", **PROGRAM}, "obs://b/p.jar|in|out"),
    ({"type": "SparkSubmit", **PROGRAM, **OPTIONS}, "--a|2|--z|1|--master|yarn-cluster|obs://b/p.jar|in|out"),
    ({"type": "Flink", **PROGRAM, **OPTIONS}, "run|-d|--a|2|--z|1|-m|yarn-cluster|obs://b/p.jar|in|out"),
    *(
        ({"type": name, **QUERY, **OPTIONS}, "--a|2|--z|1|select a, b, c from t")
        for name in ("HiveSql", "HiveScript", "SparkSql", "SparkScript")
    ),
]


@pytest.mark.parametrize(("arguments", "sent"), JOBS, ids=[each["type"] for each, _ in JOBS])
def test_each_type_runs_with_sorted_options_and_imports(stack, fake, arguments, sent):
    arguments = arguments | {"service_parameters": {"hosts": "a, b", "x": "y=z"}}
    created = stack.job(**arguments).apply()
    assert fake.sent("submit")[0].body["arguments"] == sent.split("|")
    assert (created["id"], created["status"], created["region"]) == ("job-1", "FINISHED", "eu-west-0")
    stack.forget()
    assert stack.job(**arguments, import_id="c1/job-1").apply() == created
    stack.destroy()
    assert (len(fake.sent("submit")), fake.jobs, stack.instance, stack.warnings) == (1, {}, None, [])


def test_a_changed_argument_runs_the_job_again_and_a_changed_timeout_does_not(stack, fake):
    before = stack.job().apply()
    assert stack.job('timeouts { create = "1h" }').apply() == before | {"timeouts": {"create": "1h"}}
    assert stack.job(sql="show databases").apply()["id"] == "job-2"
    assert list(fake.jobs) == ["job-2"]


@pytest.mark.parametrize(("parameters", "words"), [(None, []), ("", []), (" a  b ", ["a", "b"])])
def test_no_empty_argument_is_sent(stack, fake, parameters, words):
    stack.job(type="MapReduce", program_path="p", parameters=parameters).apply()
    assert fake.sent("submit")[0].body == {"job_type": "MapReduce", "job_name": "nightly", "arguments": ["p", *words]}
    assert stack.job(type="MapReduce", program_path="p", parameters=" ".join(words) or None).actions() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"type": "Flink"}, 'A Flink job needs "program_path"'),
        ({"type": "MapReduce", "program_path": ""}, 'needs "program_path"'),
        ({"type": "SparkScript", "program_path": "p"}, 'needs "sql"'),
        ({"type": "hivesql", "sql": "q"}, '"type" must be one of'),
        ({"name": "two words"}, '"name" must match'),
        ({"name": "n" * 65}, '"name" must match'),
        ({"cluster_id": ""}, '"cluster_id" must have a length'),
    ],
)
def test_validation(stack, fake, arguments, message):
    assert message in stack.job(**arguments).error("validate")
    assert fake.requests == []


def test_arguments_foreign_to_the_type_warn_and_are_not_sent(stack, fake):
    stack.job(type="MapReduce", program_path="p", **QUERY, **OPTIONS).apply()
    assert fake.sent("submit")[0].body["arguments"] == ["p"]
    assert set(stack.warnings) == {
        f'Argument is ignored: A MapReduce job does not use "{name}".' for name in ("sql", "program_parameters")
    }


def test_arguments_may_be_unknown_at_plan(stack, fake):
    stack.job("sql = terraform_data.query.output", sql=None)
    (stack.directory / "query.tf").write_text('resource "terraform_data" "query" { input = "select 1" }')
    assert stack.apply()["sql"] == "select 1"


@pytest.mark.parametrize("sql", ["select a, b from t", "select a, b, c from t", "select a,\n  b\nfrom [t]\n"])
def test_commas_and_newlines_never_run_a_job_again(stack, sql):
    stack.job(sql=sql).apply()
    assert stack.actions() == []
    stack.forget()
    assert stack.job(sql=sql, import_id="c1/job-1").actions() == [Action.NO_OP]


def test_masked_values_stay_as_stored_and_warn_on_import(stack, fake):
    arguments = {"type": "MapReduce", "program_path": "p", "parameters": "@key=hunter2"}
    arguments["service_parameters"] = {"fs.obs.secret.key": "hunter3"}
    stack.job(**arguments).apply()
    assert "hunter" not in str(fake.jobs)
    assert (stack.actions(), stack.warnings) == ([], [])
    stack.forget()
    stack.job(**arguments, import_id="c1/job-1").actions()
    assert "Imported values may be masked" in stack.warnings[0]


@pytest.mark.parametrize(
    "end", [("FAILED", "FAILED"), ("FINISHED", "FAILED"), ("KILLED", "UNDEFINED"), ("FINISHED", "KILLED")]
)
def test_a_failed_or_killed_job_fails_the_apply(stack, fake, end):
    fake.course = [*RUNNING, end]
    assert f"(job-1) ended with the state {end[0]} and the result {end[1]}" in stack.job().error()
    assert stack.is_tainted
    assert stack.refresh()["status"] == end[0]


def test_every_pending_state_is_waited_through(stack, fake, monkeypatch):
    monkeypatch.setitem(sdk.Context.wait.__kwdefaults__, "interval", 0.001)
    pending = ["NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING"]
    fake.course = [*((state, "UNDEFINED") for state in pending), ("FINISHED", "SUCCEEDED")]
    assert stack.job().apply()["status"] == "FINISHED"


@pytest.mark.parametrize("state", ["FAILED", "JOBSTAT_SUBMIT_FAILED"])
def test_a_failed_submission_fails_the_apply(stack, fake, state):
    fake.submit_state = state
    assert f"gave the state {state}" in stack.job().error()
    assert stack.is_tainted


def test_a_submission_with_no_id_stores_nothing(stack, fake):
    fake.faults["submit"] = [(200, {"job_submit_result": {"state": "FAILED"}})]
    assert "the state FAILED and no id" in stack.job().error()
    assert stack.instance is None


def test_a_timeout_leaves_the_job_in_the_state(stack, fake):
    fake.course = RUNNING
    message = stack.job('timeouts { create = "300ms" }').error()
    assert "timeout of 300ms" in message and "its state is RUNNING" in message
    assert (stack.is_tainted, stack.attributes["id"]) == (True, "job-1")


@pytest.mark.parametrize("during", ["submit", "read"])
def test_an_interrupt_leaves_the_job_in_the_state(stack, fake, during):
    fake.course = RUNNING
    fake.before[during] = lambda: stack.running.interrupt()
    assert "interrupted" in stack.job().error()
    assert (stack.is_tainted, stack.attributes["id"]) == (True, "job-1")


def test_a_job_that_vanishes_during_create_is_an_error(stack, fake):
    fake.before["read"] = fake.jobs.clear
    assert "MRS job disappeared" in stack.job().error()
    assert stack.is_tainted


@pytest.mark.parametrize("reply", [error("0176"), error("12000003"), (400, {"errorCode": "0176"}), (404, b"")])
def test_a_missing_job_leaves_the_state(stack, fake, reply):
    stack.job().apply()
    fake.faults["read"] = [reply]
    assert stack.actions() == [Action.CREATE]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error("0162", "Query failed"), "(HTTP 400, code 0162): Query failed."),
        (error("0056"), "code 0056"),
        (error("APIGW.0101", status=404), "by the API gateway"),
        ((200, b"<html>"), "cannot be read"),
        ((403, b"<html>"), "(HTTP 403): Forbidden"),
    ],
)
def test_other_errors_do_not_mean_that_it_is_gone(stack, fake, reply, message):
    stack.job().apply()
    fake.faults["read"] = [reply]
    assert message in stack.error("plan")


def test_deleting_a_missing_job_succeeds(stack, fake):
    stack.job().apply()
    fake.before["delete"] = fake.jobs.clear
    stack.destroy()
    assert (fake.operations()[-2:], stack.instance) == (["delete", "read"], None)


def test_a_refused_delete_keeps_the_job(stack, fake):
    stack.job().apply()
    fake.faults["delete"] = [error("0161")]
    assert "code 0161" in stack.error("destroy")
    assert (stack.attributes["id"], fake.sent("stop")) == ("job-1", [])


@pytest.mark.parametrize(
    ("faults", "end"), [([], ["stop", "read", "read", "delete"]), ([error("0160")], ["stop", "delete"])]
)
def test_a_running_job_is_stopped_first_if_it_can_be(stack, fake, faults, end):
    stack.job().apply()
    fake.jobs["job-1"]["course"], fake.faults["stop"] = RUNNING, list(faults)
    stack.destroy()
    assert (fake.operations()[-len(end) :], fake.jobs) == (end, {})


@pytest.mark.parametrize(
    ("job_type", "arguments", "reason"),
    [
        ("SparkSubmit", "[]", 'no "--master yarn-cluster"'),
        ("SparkSubmit", "[--class, Main, p.jar, hunter2]", 'no "--master yarn-cluster"'),
        ("SparkSubmit", "[--master, yarn-cluster]", "name no program"),
        ("SparkSubmit", "[--conf, a, --conf, b, --master, yarn-cluster, p]", "repeats an option"),
        ("Flink", "[run, -d]", 'no "-m yarn-cluster"'),
        ("Flink", "[list]", 'do not start with "run -d"'),
        ("MapReduce", "[]", "name no program"),
        ("HiveSql", None, "hold no SQL"),
        ("DistCp", "[a, b]", '"DistCp", which is not supported'),
    ],
)
def test_a_job_that_no_configuration_gives_is_not_imported(stack, fake, job_type, arguments, reason):
    message = stack.job(import_id=f"c1/{fake.add(job_type, arguments)}").error("plan")
    assert '"nightly" (job-0) cannot be imported' in message and reason in message and "hunter2" not in message


@pytest.mark.parametrize(
    ("id", "message"),
    [("c1", "CLUSTER_ID/JOB_ID"), ("c1/", "CLUSTER_ID"), ("/j", "CLUSTER_ID"), ("c1/a/b?c", "no job a/b?c")],
)
def test_bad_import_ids(stack, id, message):
    assert message in stack.job(import_id=id).error("plan")


@pytest.fixture
def in_tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def test_times_are_utc_and_null_when_absent(stack, fake, in_tokyo):
    def times(attributes):
        return [attributes[f"{name}_time"] for name in ("submit", "start", "finish")]

    assert times(stack.job().apply()) == ["2024-01-01 00:00:00", "2024-01-01 00:00:05", "2024-01-01 01:00:00"]
    fake.jobs["job-1"] |= {"course": RUNNING, "started_time": 0}
    assert times(stack.refresh()) == ["2024-01-01 00:00:00", None, None]


def test_an_argument_is_masked_where_the_service_quotes_it_escaped(stack, fake):
    fake.faults["submit"].append(error("0165", "Bad value Zq%2F7k%2BXw%3D in the query", 400))
    stack.job(service_parameters={"k": "Zq/7k+Xw="})
    assert "Bad value *** in the query" in " ".join(stack.error().split())


def test_no_argument_or_credential_reaches_a_log_or_an_error(stack, fake, caplog, pauses):
    caplog.set_level(logging.DEBUG, "landform")
    stack.provider |= {"user_id": "u1", "password": PASSWORD}
    fake.before["submit"] = lambda: fake.faults["submit"].append(
        error("0165", f"Bad near 'hunter2': {fake.requests[-1].body} {fake.tokens[-1][0]} {PASSWORD}", 429)
    )
    stack.job(sql="set key='hunter2'", program_parameters={"-p": "hunter3"}, service_parameters={"k": "hunter4"})
    shown = stack.error() + caplog.text
    assert "code 0165): Bad near" in shown and "job-executions: HTTP 429" in shown
    assert [secret for secret in ("hunter", "issued-token", PASSWORD) if secret in shown] == []


def test_the_example(stack, fake):
    text = (ROOT / "examples/mrs-job/main.tf").read_text()
    stack.write(
        text.replace(
            'provider "flexibleengine" {', f'provider "flexibleengine" {{\nendpoints = {{ mrs = "{fake.url}" }}'
        )
    )
    env = stack.env | {"OS_ACCESS_KEY": ACCESS_KEY, "OS_SECRET_KEY": SECRET_KEY, "OS_AUTH_URL": f"{fake.url}/v3"}
    variables = ["-var", "cluster_id=c1", "-var", "bucket=b"]
    run("landform", stack.directory, "init", env=env)
    assert "FINISHED" in run("landform", stack.directory, "apply", "-auto-approve", *variables, env=env).stdout
    run("landform", stack.directory, "plan", "-detailed-exitcode", *variables, env=env)
    assert [each.body["job_type"] for each in fake.sent("submit")] == ["SparkSubmit", "HiveSql"]


def test_the_reference_is_current():
    assert reference_in("mrs.md") == sdk.reference(FlexibleEngine, "flexibleengine")
