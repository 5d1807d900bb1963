<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="com.shop.InventoryEventsTest" time="15.277" tests="12" errors="0" skipped="0" failures="0">
  <properties>
    <property name="surefire.rerunFailingTestsCount" value="2"/>
  </properties>
  <testcase name="reservesStock" classname="com.shop.InventoryEventsTest" time="1.969"/>
  <testcase name="releasesStock" classname="com.shop.InventoryEventsTest" time="1.361"/>
  <testcase name="publishesLowStock" classname="com.shop.InventoryEventsTest" time="1.708"/>
  <testcase name="replaysFromOffset" classname="com.shop.InventoryEventsTest" time="0.996"/>
  <testcase name="ignoresDuplicates" classname="com.shop.InventoryEventsTest" time="1.472"/>
  <testcase name="keepsOrderPerSku" classname="com.shop.InventoryEventsTest" time="0.513"/>
  <testcase name="handlesBackorder" classname="com.shop.InventoryEventsTest" time="0.887"/>
  <testcase name="syncsWarehouse" classname="com.shop.InventoryEventsTest" time="1.240"/>
  <testcase name="expiresReservation" classname="com.shop.InventoryEventsTest" time="1.291"/>
  <testcase name="countsReturns" classname="com.shop.InventoryEventsTest" time="1.913"/>
  <testcase name="parksPoisonMessage" classname="com.shop.InventoryEventsTest" time="0.814"/>
  <testcase name="rebuildsSnapshot" classname="com.shop.InventoryEventsTest" time="1.113"/>
</testsuite>
