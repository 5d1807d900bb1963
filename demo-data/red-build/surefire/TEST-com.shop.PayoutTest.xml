<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="com.shop.PayoutTest" time="2.325" tests="11" errors="0" skipped="0" failures="0">
  <properties>
    <property name="surefire.rerunFailingTestsCount" value="2"/>
  </properties>
  <testcase name="schedulesWeekly" classname="com.shop.PayoutTest" time="0.121"/>
  <testcase name="skipsHolidays" classname="com.shop.PayoutTest" time="0.180"/>
  <testcase name="holdsNewSellers" classname="com.shop.PayoutTest" time="0.262"/>
  <testcase name="retriesTransfer" classname="com.shop.PayoutTest" time="0.183"/>
  <testcase name="batchesByCurrency" classname="com.shop.PayoutTest" time="0.178"/>
  <testcase name="deductsChargebacks" classname="com.shop.PayoutTest" time="0.113"/>
  <testcase name="validatesIban" classname="com.shop.PayoutTest" time="0.288"/>
  <testcase name="notifiesSeller" classname="com.shop.PayoutTest" time="0.252"/>
  <testcase name="capsDailyAmount" classname="com.shop.PayoutTest" time="0.171"/>
  <testcase name="reconcilesStatement" classname="com.shop.PayoutTest" time="0.294"/>
  <testcase name="cancelsPending" classname="com.shop.PayoutTest" time="0.283"/>
</testsuite>
