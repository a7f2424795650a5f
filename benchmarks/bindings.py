"""What the bindings of the real AWS plugin cost: to generate, and to import and use with no cached bytecode.

    scripts/offline python -m benchmarks.bindings

The exit status is 1 if a limit is missed.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import landform
from tests.support.bindings import real_schema, write_bindings
from tests.support.network import require_loopback_only

GENERATE_LIMIT, USE_LIMIT, RUNS = 20, 0.3, 5
USE = """
from bindings import aws
from landform.build import Config, fn
from landform.build.document import render

config = Config()
vpc = config.add("main", aws.Vpc(cidr_block="10.0.0.0/16"))
subnet = config.add("a", aws.Subnet(vpc_id=vpc.id, cidr_block=fn.cidrsubnet(vpc.cidr_block, 8, 0)))
group = config.add("web", aws.SecurityGroup(vpc_id=vpc.id, ingress=[aws.SecurityGroup.Ingress(from_port=443)]))
web = config.add("web", aws.Instance(subnet_id=subnet.id, vpc_security_group_ids=[group.id]))
config.add("logs", aws.S3Bucket(bucket=f"logs-{web.id}"))
assert '"logs-${aws_instance.web.id}"' in render(config).text
"""
LARGEST = USE + "aws.Wafv2WebAcl, aws.QuicksightDashboard\n"


def cpu():
    both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in both)


def timed(action):
    before = time.perf_counter(), cpu()
    action()
    return time.perf_counter() - before[0], cpu() - before[1]


def whole_process(code, directory):
    runs = [
        timed(lambda: subprocess.run([sys.executable, "-Bc", code], cwd=directory, check=True)) for _ in range(RUNS)
    ]
    return tuple(map(statistics.median, zip(*runs, strict=True)))


def main():
    require_loopback_only()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        env = {"PATH": os.environ["PATH"], "HOME": name, "AWS_EC2_METADATA_DISABLED": "true"}
        mirror = Path(os.environ["PEER_MIRROR"])
        generate = timed(lambda: write_bindings(directory, {"aws": real_schema(mirror, "aws", directory, env)}))
        # A copy without bytecode, which the processes find first.
        shutil.copytree(Path(landform.__file__).parent, directory / "landform", ignore=shutil.ignore_patterns("*.pyc"))
        rows = [
            ("Start the plugin, read its schema, and write the bindings", generate, GENERATE_LIMIT),
            ("Start Python, import the bindings, and use five types", whole_process(USE, directory), USE_LIMIT),
            ("The same, with two of the largest types too", whole_process(LARGEST, directory), None),
        ]
    print("| Step | Time | CPU time | Limit |\n|---|---|---|---|")
    for title, (wall, used), limit in rows:
        print(f"| {title} | {wall:.2f} s | {used:.2f} s | {f'{limit} s' if limit else ''} |")
    return any(limit and wall > limit for _, (wall, _), limit in rows)


if __name__ == "__main__":
    sys.exit(main())
