import re

from melmastoon.http.app import all_routes
from tests.support.api_fuzzing import fuzz_api


def test_no_request_made_from_the_openapi_document_is_a_500_or_hangs(tmp_path):
    done, log = fuzz_api(tmp_path, examples=3, seed=1, phases="fuzzing")
    assert done.returncode == 0, done.stdout + done.stderr + log
    assert int(re.search(r"Tested: (\d+)", done.stdout)[1]) == len(all_routes())
    assert "request.failed" not in log
