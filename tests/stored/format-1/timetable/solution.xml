<?xml version='1.0' encoding='UTF-8'?>
<solution name="generated-8x1" runtime="0.0" cores="1" technique="graphsched" author="" institution="" country="">
  <class id="1" days="0100000" start="168" weeks="1111111111" room="1">
    <student id="1" />
    <student id="2" />
    <student id="3" />
    <student id="4" />
    <student id="5" />
    <student id="6" />
    <student id="7" />
    <student id="8" />
  </class>
  <class id="2" days="0010000" start="204" weeks="1111111111" room="1">
    <student id="1" />
    <student id="2" />
    <student id="3" />
    <student id="4" />
    <student id="5" />
    <student id="6" />
    <student id="7" />
    <student id="8" />
  </class>
  <class id="3" days="1010100" start="120" weeks="1111111111" room="1">
    <student id="1" />
    <student id="2" />
    <student id="3" />
    <student id="4" />
    <student id="5" />
    <student id="6" />
    <student id="7" />
    <student id="8" />
  </class>
  <class id="4" days="0100000" start="96" weeks="1111111111" room="1">
    <student id="1" />
    <student id="2" />
    <student id="3" />
    <student id="4" />
    <student id="5" />
    <student id="6" />
    <student id="7" />
    <student id="8" />
  </class>
  <class id="5" days="1010100" start="108" weeks="1111111111" room="1" />
  <class id="6" days="0100000" start="144" weeks="1111111111" room="1" />
  <class id="7" days="1000000" start="132" weeks="1111111111" room="1" />
  <class id="8" days="1000000" start="216" weeks="1111111111" room="1" />
</solution>
