<?xml version="1.0" encoding="UTF-8"?>
<!-- Two jobs share one core by weight, 20 to 80. A sweep tries the same on a faster core. -->
<scenario name="Weights">
  <infrastructure>
    <hosts><host name="small" cores="1" frequencyGhz="2" /></hosts>
    <overcommit cpu="2" />
  </infrastructure>
  <workload>
    <jobs>
      <job name="light" durationS="100" frequencyGhz="2" weight="20" />
      <job name="heavy" durationS="100" frequencyGhz="2" weight="80" />
    </jobs>
  </workload>
  <variants>
    <variant name="2 GHz" />
    <variant name="4 GHz">
      <infrastructure>
        <hosts><host name="fast" cores="1" frequencyGhz="4" /></hosts>
        <overcommit cpu="2" />
      </infrastructure>
    </variant>
  </variants>
</scenario>
