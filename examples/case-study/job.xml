<?xml version="1.0" encoding="UTF-8"?>
<job>
  <application name="mosys">
    <parameters>
      <parameter name="inputFiles">1000</parameter>
      <parameter name="databaseGb">500</parameter>
    </parameters>
    <inputs>
      <input name="spectra"/>
    </inputs>
    <split over="spectra"/>
    <model formula="databaseGb * (a + b * inputFiles / splits) / nodes">
      <coefficients>
        <coefficient>a</coefficient>
        <coefficient>b</coefficient>
      </coefficients>
    </model>
  </application>
  <environments>
    <environment name="hadoop"/>
  </environments>
  <resources>
    <resource name="cluster">
      <parameters>
        <parameter name="nodes" min="1" max="8"/>
        <parameter name="vcpus">8</parameter>
        <parameter name="memoryGib">24</parameter>
        <parameter name="waves" formula="ceil(splits / floor(8 / nodes))"/>
      </parameters>
    </resource>
    <resource name="cloud">
      <parameters>
        <parameter name="nodes" min="1" max="12"/>
        <parameter name="vcpus">8</parameter>
        <parameter name="waves" formula="ceil(splits / floor(12 / nodes))"/>
      </parameters>
    </resource>
  </resources>
  <storage>
    <store name="hdfs">
      <parameters>
        <parameter name="blockMb">128</parameter>
        <parameter name="replication">3</parameter>
      </parameters>
    </store>
  </storage>
  <utility>20 * (0.3 * nodes + 0.7 * waves * runtimeS) / (0.4 * inputFiles + 0.6 * databaseGb)</utility>
</job>
