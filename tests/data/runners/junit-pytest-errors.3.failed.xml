<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="0" skipped="0" tests="4" time="0.040" timestamp="2026-12-29T10:39:25.189500+00:00" hostname="host"><testcase classname="test_demo" name="test_one" time="0.000" /><testcase classname="test_demo" name="test_two" time="0.000" /><testcase classname="test_demo" name="test_three" time="0.000" /><testcase classname="test_demo" name="test_four" time="0.000"><error message="failed on setup with &quot;RuntimeError: no database&quot;">@pytest.fixture
&gt;   def broken(): raise RuntimeError("no database")
                  ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
E   RuntimeError: no database

test_demo.py:3: RuntimeError</error></testcase></testsuite></testsuites>