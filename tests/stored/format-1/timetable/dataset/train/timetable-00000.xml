<?xml version='1.0' encoding='UTF-8'?>
<problem name="generated-8x1" nrDays="7" slotsPerDay="288" nrWeeks="10">
  <optimization time="5" room="1" distribution="5" student="5" />
  <rooms>
    <room id="1" capacity="0" />
  </rooms>
  <courses>
    <course id="1">
      <config id="1">
        <subpart id="1">
          <class id="1" limit="8">
            <room id="1" penalty="0" />
            <time days="1000000" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="1000000" start="132" length="10" weeks="1111111111" penalty="8" />
            <time days="1000000" start="144" length="10" weeks="1111111111" penalty="1" />
            <time days="1000000" start="204" length="10" weeks="1111111111" penalty="2" />
            <time days="0100000" start="96" length="10" weeks="1111111111" penalty="4" />
            <time days="0100000" start="108" length="10" weeks="1111111111" penalty="0" />
            <time days="0100000" start="132" length="10" weeks="1111111111" penalty="4" />
            <time days="0100000" start="144" length="10" weeks="1111111111" penalty="1" />
            <time days="0100000" start="156" length="10" weeks="1111111111" penalty="1" />
            <time days="0100000" start="168" length="10" weeks="1111111111" penalty="0" />
            <time days="0100000" start="192" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="108" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="132" length="10" weeks="1111111111" penalty="4" />
            <time days="0010000" start="180" length="10" weeks="1111111111" penalty="2" />
            <time days="0010000" start="192" length="10" weeks="1111111111" penalty="4" />
            <time days="0010000" start="204" length="10" weeks="1111111111" penalty="2" />
            <time days="0010000" start="216" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="132" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="144" length="10" weeks="1111111111" penalty="1" />
            <time days="0001000" start="168" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="180" length="10" weeks="1111111111" penalty="4" />
            <time days="0001000" start="204" length="10" weeks="1111111111" penalty="1" />
            <time days="0000100" start="96" length="10" weeks="1111111111" penalty="4" />
            <time days="0000100" start="132" length="10" weeks="1111111111" penalty="0" />
            <time days="0000100" start="168" length="10" weeks="1111111111" penalty="7" />
            <time days="0000100" start="192" length="10" weeks="1111111111" penalty="4" />
            <time days="0000100" start="216" length="10" weeks="1111111111" penalty="0" />
          </class>
        </subpart>
        <subpart id="2">
          <class id="2" limit="8" parent="1">
            <room id="1" penalty="0" />
            <time days="1000000" start="108" length="22" weeks="1111111111" penalty="1" />
            <time days="1000000" start="120" length="22" weeks="1111111111" penalty="0" />
            <time days="1000000" start="132" length="22" weeks="1111111111" penalty="4" />
            <time days="1000000" start="144" length="22" weeks="1111111111" penalty="0" />
            <time days="1000000" start="156" length="22" weeks="1111111111" penalty="0" />
            <time days="1000000" start="168" length="22" weeks="1111111111" penalty="7" />
            <time days="1000000" start="180" length="22" weeks="1111111111" penalty="2" />
            <time days="1000000" start="192" length="22" weeks="1111111111" penalty="7" />
            <time days="1000000" start="204" length="22" weeks="1111111111" penalty="1" />
            <time days="0100000" start="96" length="22" weeks="1111111111" penalty="4" />
            <time days="0100000" start="108" length="22" weeks="1111111111" penalty="3" />
            <time days="0100000" start="120" length="22" weeks="1111111111" penalty="0" />
            <time days="0100000" start="144" length="22" weeks="1111111111" penalty="2" />
            <time days="0100000" start="156" length="22" weeks="1111111111" penalty="1" />
            <time days="0100000" start="168" length="22" weeks="1111111111" penalty="7" />
            <time days="0100000" start="180" length="22" weeks="1111111111" penalty="4" />
            <time days="0100000" start="204" length="22" weeks="1111111111" penalty="1" />
            <time days="0010000" start="96" length="22" weeks="1111111111" penalty="4" />
            <time days="0010000" start="108" length="22" weeks="1111111111" penalty="1" />
            <time days="0010000" start="132" length="22" weeks="1111111111" penalty="4" />
            <time days="0010000" start="144" length="22" weeks="1111111111" penalty="2" />
            <time days="0010000" start="156" length="22" weeks="1111111111" penalty="1" />
            <time days="0010000" start="168" length="22" weeks="1111111111" penalty="7" />
            <time days="0010000" start="180" length="22" weeks="1111111111" penalty="2" />
            <time days="0010000" start="192" length="22" weeks="1111111111" penalty="4" />
            <time days="0010000" start="204" length="22" weeks="1111111111" penalty="0" />
            <time days="0001000" start="96" length="22" weeks="1111111111" penalty="4" />
            <time days="0001000" start="108" length="22" weeks="1111111111" penalty="3" />
            <time days="0001000" start="120" length="22" weeks="1111111111" penalty="0" />
            <time days="0001000" start="132" length="22" weeks="1111111111" penalty="0" />
            <time days="0001000" start="144" length="22" weeks="1111111111" penalty="0" />
            <time days="0001000" start="156" length="22" weeks="1111111111" penalty="0" />
            <time days="0001000" start="168" length="22" weeks="1111111111" penalty="7" />
            <time days="0001000" start="180" length="22" weeks="1111111111" penalty="2" />
            <time days="0001000" start="192" length="22" weeks="1111111111" penalty="4" />
            <time days="0001000" start="204" length="22" weeks="1111111111" penalty="2" />
            <time days="0000100" start="96" length="22" weeks="1111111111" penalty="0" />
            <time days="0000100" start="108" length="22" weeks="1111111111" penalty="1" />
            <time days="0000100" start="120" length="22" weeks="1111111111" penalty="0" />
            <time days="0000100" start="132" length="22" weeks="1111111111" penalty="0" />
            <time days="0000100" start="144" length="22" weeks="1111111111" penalty="1" />
            <time days="0000100" start="168" length="22" weeks="1111111111" penalty="15" />
            <time days="0000100" start="180" length="22" weeks="1111111111" penalty="2" />
            <time days="0000100" start="192" length="22" weeks="1111111111" penalty="7" />
            <time days="0000100" start="204" length="22" weeks="1111111111" penalty="2" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="2">
      <config id="2">
        <subpart id="3">
          <class id="3" limit="8">
            <room id="1" penalty="0" />
            <time days="1010100" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="1010100" start="132" length="10" weeks="1111111111" penalty="8" />
            <time days="1010100" start="144" length="10" weeks="1111111111" penalty="1" />
            <time days="1010100" start="168" length="10" weeks="1111111111" penalty="0" />
            <time days="1010100" start="180" length="10" weeks="1111111111" penalty="0" />
            <time days="1010100" start="192" length="10" weeks="1111111111" penalty="0" />
            <time days="1010100" start="204" length="10" weeks="1111111111" penalty="2" />
            <time days="1010100" start="216" length="10" weeks="1111111111" penalty="0" />
          </class>
        </subpart>
        <subpart id="4">
          <class id="4" limit="8" parent="3">
            <room id="1" penalty="0" />
            <time days="1000000" start="96" length="34" weeks="1111111111" penalty="7" />
            <time days="1000000" start="120" length="34" weeks="1111111111" penalty="0" />
            <time days="1000000" start="132" length="34" weeks="1111111111" penalty="4" />
            <time days="1000000" start="168" length="34" weeks="1111111111" penalty="7" />
            <time days="0100000" start="96" length="34" weeks="1111111111" penalty="0" />
            <time days="0100000" start="108" length="34" weeks="1111111111" penalty="3" />
            <time days="0100000" start="120" length="34" weeks="1111111111" penalty="0" />
            <time days="0100000" start="132" length="34" weeks="1111111111" penalty="4" />
            <time days="0100000" start="144" length="34" weeks="1111111111" penalty="0" />
            <time days="0100000" start="168" length="34" weeks="1111111111" penalty="7" />
            <time days="0100000" start="192" length="34" weeks="1111111111" penalty="7" />
            <time days="0010000" start="96" length="34" weeks="1111111111" penalty="7" />
            <time days="0010000" start="108" length="34" weeks="1111111111" penalty="0" />
            <time days="0010000" start="120" length="34" weeks="1111111111" penalty="0" />
            <time days="0010000" start="132" length="34" weeks="1111111111" penalty="8" />
            <time days="0010000" start="144" length="34" weeks="1111111111" penalty="2" />
            <time days="0010000" start="156" length="34" weeks="1111111111" penalty="0" />
            <time days="0010000" start="168" length="34" weeks="1111111111" penalty="7" />
            <time days="0010000" start="180" length="34" weeks="1111111111" penalty="2" />
            <time days="0001000" start="96" length="34" weeks="1111111111" penalty="4" />
            <time days="0001000" start="108" length="34" weeks="1111111111" penalty="0" />
            <time days="0001000" start="120" length="34" weeks="1111111111" penalty="0" />
            <time days="0001000" start="132" length="34" weeks="1111111111" penalty="4" />
            <time days="0001000" start="144" length="34" weeks="1111111111" penalty="0" />
            <time days="0001000" start="168" length="34" weeks="1111111111" penalty="7" />
            <time days="0000100" start="96" length="34" weeks="1111111111" penalty="7" />
            <time days="0000100" start="120" length="34" weeks="1111111111" penalty="0" />
            <time days="0000100" start="132" length="34" weeks="1111111111" penalty="0" />
            <time days="0000100" start="156" length="34" weeks="1111111111" penalty="0" />
            <time days="0000100" start="180" length="34" weeks="1111111111" penalty="4" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="3">
      <config id="3">
        <subpart id="5">
          <class id="5" limit="0">
            <room id="1" penalty="0" />
            <time days="1010100" start="96" length="10" weeks="1111111111" penalty="4" />
            <time days="1010100" start="108" length="10" weeks="1111111111" penalty="0" />
            <time days="1010100" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="1010100" start="132" length="10" weeks="1111111111" penalty="0" />
            <time days="1010100" start="144" length="10" weeks="1111111111" penalty="1" />
            <time days="1010100" start="156" length="10" weeks="1111111111" penalty="0" />
            <time days="1010100" start="168" length="10" weeks="1111111111" penalty="15" />
            <time days="1010100" start="180" length="10" weeks="1111111111" penalty="2" />
            <time days="1010100" start="192" length="10" weeks="1111111111" penalty="0" />
            <time days="1010100" start="204" length="10" weeks="1111111111" penalty="0" />
            <time days="1010100" start="216" length="10" weeks="1111111111" penalty="0" />
          </class>
        </subpart>
        <subpart id="6">
          <class id="6" limit="0">
            <room id="1" penalty="0" />
            <time days="1000000" start="96" length="10" weeks="1111111111" penalty="7" />
            <time days="1000000" start="108" length="10" weeks="1111111111" penalty="3" />
            <time days="1000000" start="132" length="10" weeks="1111111111" penalty="0" />
            <time days="1000000" start="156" length="10" weeks="1111111111" penalty="2" />
            <time days="1000000" start="168" length="10" weeks="1111111111" penalty="7" />
            <time days="1000000" start="192" length="10" weeks="1111111111" penalty="7" />
            <time days="1000000" start="204" length="10" weeks="1111111111" penalty="1" />
            <time days="1000000" start="216" length="10" weeks="1111111111" penalty="0" />
            <time days="0100000" start="96" length="10" weeks="1111111111" penalty="4" />
            <time days="0100000" start="108" length="10" weeks="1111111111" penalty="3" />
            <time days="0100000" start="132" length="10" weeks="1111111111" penalty="4" />
            <time days="0100000" start="144" length="10" weeks="1111111111" penalty="0" />
            <time days="0100000" start="156" length="10" weeks="1111111111" penalty="1" />
            <time days="0100000" start="180" length="10" weeks="1111111111" penalty="2" />
            <time days="0010000" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="132" length="10" weeks="1111111111" penalty="8" />
            <time days="0010000" start="144" length="10" weeks="1111111111" penalty="2" />
            <time days="0010000" start="156" length="10" weeks="1111111111" penalty="1" />
            <time days="0010000" start="168" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="180" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="192" length="10" weeks="1111111111" penalty="7" />
            <time days="0010000" start="204" length="10" weeks="1111111111" penalty="1" />
            <time days="0010000" start="216" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="96" length="10" weeks="1111111111" penalty="4" />
            <time days="0001000" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="132" length="10" weeks="1111111111" penalty="8" />
            <time days="0001000" start="168" length="10" weeks="1111111111" penalty="7" />
            <time days="0001000" start="180" length="10" weeks="1111111111" penalty="2" />
            <time days="0001000" start="204" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="216" length="10" weeks="1111111111" penalty="0" />
            <time days="0000100" start="108" length="10" weeks="1111111111" penalty="3" />
            <time days="0000100" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="0000100" start="132" length="10" weeks="1111111111" penalty="4" />
            <time days="0000100" start="156" length="10" weeks="1111111111" penalty="1" />
            <time days="0000100" start="168" length="10" weeks="1111111111" penalty="15" />
            <time days="0000100" start="192" length="10" weeks="1111111111" penalty="0" />
            <time days="0000100" start="204" length="10" weeks="1111111111" penalty="0" />
          </class>
          <class id="7" limit="0">
            <room id="1" penalty="0" />
            <time days="1000000" start="96" length="10" weeks="1111111111" penalty="7" />
            <time days="1000000" start="108" length="10" weeks="1111111111" penalty="3" />
            <time days="1000000" start="132" length="10" weeks="1111111111" penalty="0" />
            <time days="1000000" start="156" length="10" weeks="1111111111" penalty="2" />
            <time days="1000000" start="168" length="10" weeks="1111111111" penalty="7" />
            <time days="1000000" start="192" length="10" weeks="1111111111" penalty="7" />
            <time days="1000000" start="204" length="10" weeks="1111111111" penalty="1" />
            <time days="1000000" start="216" length="10" weeks="1111111111" penalty="0" />
            <time days="0100000" start="96" length="10" weeks="1111111111" penalty="4" />
            <time days="0100000" start="108" length="10" weeks="1111111111" penalty="3" />
            <time days="0100000" start="132" length="10" weeks="1111111111" penalty="4" />
            <time days="0100000" start="144" length="10" weeks="1111111111" penalty="0" />
            <time days="0100000" start="156" length="10" weeks="1111111111" penalty="1" />
            <time days="0100000" start="180" length="10" weeks="1111111111" penalty="2" />
            <time days="0010000" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="132" length="10" weeks="1111111111" penalty="8" />
            <time days="0010000" start="144" length="10" weeks="1111111111" penalty="2" />
            <time days="0010000" start="156" length="10" weeks="1111111111" penalty="1" />
            <time days="0010000" start="168" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="180" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="192" length="10" weeks="1111111111" penalty="7" />
            <time days="0010000" start="204" length="10" weeks="1111111111" penalty="1" />
            <time days="0010000" start="216" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="96" length="10" weeks="1111111111" penalty="4" />
            <time days="0001000" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="132" length="10" weeks="1111111111" penalty="8" />
            <time days="0001000" start="168" length="10" weeks="1111111111" penalty="7" />
            <time days="0001000" start="180" length="10" weeks="1111111111" penalty="2" />
            <time days="0001000" start="204" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="216" length="10" weeks="1111111111" penalty="0" />
            <time days="0000100" start="108" length="10" weeks="1111111111" penalty="3" />
            <time days="0000100" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="0000100" start="132" length="10" weeks="1111111111" penalty="4" />
            <time days="0000100" start="156" length="10" weeks="1111111111" penalty="1" />
            <time days="0000100" start="168" length="10" weeks="1111111111" penalty="15" />
            <time days="0000100" start="192" length="10" weeks="1111111111" penalty="0" />
            <time days="0000100" start="204" length="10" weeks="1111111111" penalty="0" />
          </class>
          <class id="8" limit="0">
            <room id="1" penalty="0" />
            <time days="1000000" start="96" length="10" weeks="1111111111" penalty="7" />
            <time days="1000000" start="108" length="10" weeks="1111111111" penalty="3" />
            <time days="1000000" start="132" length="10" weeks="1111111111" penalty="0" />
            <time days="1000000" start="156" length="10" weeks="1111111111" penalty="2" />
            <time days="1000000" start="168" length="10" weeks="1111111111" penalty="7" />
            <time days="1000000" start="192" length="10" weeks="1111111111" penalty="7" />
            <time days="1000000" start="204" length="10" weeks="1111111111" penalty="1" />
            <time days="1000000" start="216" length="10" weeks="1111111111" penalty="0" />
            <time days="0100000" start="96" length="10" weeks="1111111111" penalty="4" />
            <time days="0100000" start="108" length="10" weeks="1111111111" penalty="3" />
            <time days="0100000" start="132" length="10" weeks="1111111111" penalty="4" />
            <time days="0100000" start="144" length="10" weeks="1111111111" penalty="0" />
            <time days="0100000" start="156" length="10" weeks="1111111111" penalty="1" />
            <time days="0100000" start="180" length="10" weeks="1111111111" penalty="2" />
            <time days="0010000" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="132" length="10" weeks="1111111111" penalty="8" />
            <time days="0010000" start="144" length="10" weeks="1111111111" penalty="2" />
            <time days="0010000" start="156" length="10" weeks="1111111111" penalty="1" />
            <time days="0010000" start="168" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="180" length="10" weeks="1111111111" penalty="0" />
            <time days="0010000" start="192" length="10" weeks="1111111111" penalty="7" />
            <time days="0010000" start="204" length="10" weeks="1111111111" penalty="1" />
            <time days="0010000" start="216" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="96" length="10" weeks="1111111111" penalty="4" />
            <time days="0001000" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="132" length="10" weeks="1111111111" penalty="8" />
            <time days="0001000" start="168" length="10" weeks="1111111111" penalty="7" />
            <time days="0001000" start="180" length="10" weeks="1111111111" penalty="2" />
            <time days="0001000" start="204" length="10" weeks="1111111111" penalty="0" />
            <time days="0001000" start="216" length="10" weeks="1111111111" penalty="0" />
            <time days="0000100" start="108" length="10" weeks="1111111111" penalty="3" />
            <time days="0000100" start="120" length="10" weeks="1111111111" penalty="0" />
            <time days="0000100" start="132" length="10" weeks="1111111111" penalty="4" />
            <time days="0000100" start="156" length="10" weeks="1111111111" penalty="1" />
            <time days="0000100" start="168" length="10" weeks="1111111111" penalty="15" />
            <time days="0000100" start="192" length="10" weeks="1111111111" penalty="0" />
            <time days="0000100" start="204" length="10" weeks="1111111111" penalty="0" />
          </class>
        </subpart>
      </config>
    </course>
  </courses>
  <distributions>
    <distribution type="SameAttendees" required="true">
      <class id="3" />
      <class id="1" />
      <class id="4" />
      <class id="2" />
      <class id="7" />
      <class id="8" />
      <class id="6" />
      <class id="5" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="6" />
      <class id="4" />
      <class id="5" />
      <class id="2" />
      <class id="1" />
      <class id="8" />
      <class id="7" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="1" />
      <class id="2" />
      <class id="3" />
      <class id="8" />
      <class id="4" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="1" />
      <class id="2" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="3" />
      <class id="4" />
    </distribution>
    <distribution type="WorkDay(24)" penalty="4">
      <class id="5" />
      <class id="6" />
    </distribution>
    <distribution type="SameRoom" required="true">
      <class id="3" />
      <class id="4" />
    </distribution>
    <distribution type="Precedence" penalty="2">
      <class id="1" />
      <class id="2" />
    </distribution>
    <distribution type="MaxBlock(48,6)" penalty="8">
      <class id="1" />
      <class id="2" />
      <class id="3" />
      <class id="8" />
      <class id="4" />
    </distribution>
  </distributions>
  <students>
    <student id="1">
      <course id="1" />
      <course id="2" />
    </student>
    <student id="2">
      <course id="1" />
      <course id="2" />
    </student>
    <student id="3">
      <course id="1" />
      <course id="2" />
    </student>
    <student id="4">
      <course id="1" />
      <course id="2" />
    </student>
    <student id="5">
      <course id="1" />
      <course id="2" />
    </student>
    <student id="6">
      <course id="1" />
      <course id="2" />
    </student>
    <student id="7">
      <course id="1" />
      <course id="2" />
    </student>
    <student id="8">
      <course id="1" />
      <course id="2" />
    </student>
  </students>
</problem>
