"""Runs the driver's black-box checks, with none skipped, against Melmastoon on private servers."""

import contextlib
import json
import sys

from rig import Rig

with contextlib.ExitStack() as stack:
    rig = Rig(stack)
    # The responses queue has no arguments, so only a policy can show where a nacked response goes.
    policy = json.dumps({"dead-letter-exchange": "ai.dlx"})
    rig.rabbitmq.control("set_policy", "dead-responses", r"^ai\.responses\.queue$", policy, "--apply-to", "queues")
    with rig.melmastoon() as (url, _):
        redis = f"127.0.0.1:{rig.redis.port}"
        done = rig.drive("conform.mjs", url, "--redis", redis, "--responses-dlx", "ai.dlx", *sys.argv[1:])
sys.exit(done.returncode)
