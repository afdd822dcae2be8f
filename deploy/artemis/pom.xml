<?xml version="1.0" encoding="UTF-8"?>
<!-- The distribution that scripts/services runs ActiveMQ Artemis from, with its stock settings. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hailer</groupId>
  <artifactId>artemis-server</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>apache-artemis</artifactId>
      <version>2.40.0</version>
      <type>tar.gz</type>
      <classifier>bin</classifier>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
