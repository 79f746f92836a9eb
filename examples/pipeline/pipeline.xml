<?xml version="1.0" encoding="UTF-8"?>
<pipeline name="expression" deadline="600">
  <resources>
    <resource name="this machine" backend="local">
      <parameters><parameter name="vcpus">1</parameter></parameters>
    </resource>
  </resources>
  <steps>
    <step name="prepare">
      <application name="index k-mers">
        <command>
          <arg>sh</arg><arg>-c</arg><arg>awk -f "$1" "$2" | sort >index.txt</arg>
          <arg>sh</arg><arg>${program}</arg><arg>${genes}</arg>
        </command>
        <inputs>
          <input name="program">kmers.awk</input>
          <input name="genes">genes.fasta</input>
        </inputs>
        <outputs><output>index.txt</output></outputs>
      </application>
    </step>
    <step name="count" each="reads">
      <application name="count k-mers">
        <command>
          <arg>sh</arg><arg>${script}</arg><arg>${program}</arg><arg>${index}</arg><arg>${reads}</arg><arg>${sample}</arg>
        </command>
        <inputs>
          <input name="script">count.sh</input>
          <input name="program">kmers.awk</input>
          <input name="index" from="prepare" files="index.txt"/>
          <input name="reads">reads/*.fasta</input>
        </inputs>
        <outputs><output>${sample}.counts</output></outputs>
      </application>
    </step>
    <step name="merge">
      <application name="merge counts">
        <command><arg>sort</arg><arg>-o</arg><arg>expression.txt</arg><arg>${counts}</arg></command>
        <inputs><input name="counts" from="count" files="*.counts"/></inputs>
        <outputs><output>expression.txt</output></outputs>
      </application>
    </step>
  </steps>
</pipeline>
