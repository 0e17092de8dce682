<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="one" time="0.003037" classname="test"/>
	<testcase name="two" time="0.000407" classname="test"/>
	<testcase name="three" time="0.000271" classname="test"/>
	<testcase name="skipped" time="0.000303" classname="test">
		<skipped type="skipped" message="true"/>
	</testcase>
	<!-- tests 4 -->
	<!-- suites 0 -->
	<!-- pass 3 -->
	<!-- fail 0 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 0 -->
	<!-- duration_ms 1074.440402 -->
</testsuites>
