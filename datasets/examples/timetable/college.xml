<?xml version='1.0' encoding='UTF-8'?>
<problem name="college" nrDays="7" slotsPerDay="288" nrWeeks="11">
  <optimization time="1" room="1" distribution="5" student="50" />
  <rooms>
    <room id="1" capacity="0" />
    <room id="2" capacity="0">
      <unavailable days="1000000" start="168" length="12" weeks="11111111111" />
      <unavailable days="0010000" start="132" length="12" weeks="11111111111" />
    </room>
    <room id="3" capacity="0">
      <travel room="1" value="3" />
      <travel room="2" value="3" />
    </room>
    <room id="4" capacity="0">
      <travel room="1" value="6" />
      <travel room="2" value="6" />
      <travel room="3" value="3" />
      <unavailable days="0100000" start="96" length="12" weeks="11111111111" />
      <unavailable days="1000000" start="120" length="12" weeks="11111111111" />
      <unavailable days="0010000" start="144" length="24" weeks="11111111111" />
      <unavailable days="0010000" start="96" length="12" weeks="11111111111" />
    </room>
    <room id="5" capacity="0">
      <travel room="1" value="3" />
      <travel room="2" value="3" />
      <travel room="4" value="3" />
      <unavailable days="0010000" start="180" length="12" weeks="00000000001" />
      <unavailable days="0010000" start="156" length="24" weeks="11111111111" />
    </room>
    <room id="6" capacity="0">
      <travel room="1" value="3" />
      <travel room="2" value="3" />
      <travel room="4" value="3" />
    </room>
  </rooms>
  <courses>
    <course id="1">
      <config id="1">
        <subpart id="1">
          <class id="1" limit="23" room="false">
            <time days="1010000" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="204" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0010100" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0010100" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0010100" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0010100" start="222" length="15" weeks="11111111111" penalty="0" />
          </class>
        </subpart>
        <subpart id="2">
          <class id="2" limit="23" room="false">
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
        </subpart>
        <subpart id="3">
          <class id="3" limit="23" parent="1">
            <room id="6" penalty="0" />
            <room id="1" penalty="4" />
            <room id="2" penalty="7" />
            <time days="1010000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="1010000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="1010000" start="222" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
            <time days="0010100" start="168" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0010100" start="204" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="2">
      <config id="2">
        <subpart id="4">
          <class id="4" limit="84">
            <room id="6" penalty="0" />
            <room id="1" penalty="1" />
            <room id="2" penalty="3" />
            <room id="3" penalty="1" />
            <room id="4" penalty="2" />
            <room id="5" penalty="5" />
            <time days="1010000" start="96" length="15" weeks="10000000000" penalty="0" />
            <time days="1010000" start="96" length="15" weeks="00010000000" penalty="24" />
            <time days="1010000" start="114" length="15" weeks="10000000000" penalty="0" />
            <time days="1010000" start="114" length="15" weeks="00010000000" penalty="0" />
            <time days="1010000" start="150" length="15" weeks="10000000000" penalty="0" />
            <time days="1010000" start="168" length="15" weeks="00010000000" penalty="1" />
            <time days="1010000" start="186" length="15" weeks="00010000000" penalty="49" />
            <time days="1010000" start="204" length="15" weeks="10000000000" penalty="28" />
            <time days="1010000" start="204" length="15" weeks="00010000000" penalty="14" />
            <time days="1010000" start="222" length="15" weeks="10000000000" penalty="6" />
            <time days="1010000" start="222" length="15" weeks="00010000000" penalty="12" />
            <time days="0101000" start="114" length="15" weeks="00010000000" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="10000000000" penalty="26" />
            <time days="0101000" start="132" length="15" weeks="00010000000" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="10000000000" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="00010000000" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="10000000000" penalty="1" />
            <time days="0101000" start="168" length="15" weeks="00010000000" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="00010000000" penalty="0" />
            <time days="0101000" start="204" length="15" weeks="10000000000" penalty="14" />
            <time days="0101000" start="204" length="15" weeks="00010000000" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="10000000000" penalty="12" />
            <time days="0101000" start="222" length="15" weeks="00010000000" penalty="12" />
            <time days="0010100" start="96" length="15" weeks="00010000000" penalty="24" />
            <time days="0010100" start="114" length="15" weeks="10000000000" penalty="0" />
            <time days="0010100" start="114" length="15" weeks="00010000000" penalty="0" />
            <time days="0010100" start="132" length="15" weeks="10000000000" penalty="51" />
            <time days="0010100" start="150" length="15" weeks="10000000000" penalty="0" />
            <time days="0010100" start="150" length="15" weeks="00010000000" penalty="0" />
            <time days="0010100" start="168" length="15" weeks="10000000000" penalty="0" />
            <time days="0010100" start="186" length="15" weeks="00010000000" penalty="24" />
            <time days="0010100" start="204" length="15" weeks="00010000000" penalty="0" />
            <time days="0010100" start="222" length="15" weeks="00010000000" penalty="6" />
          </class>
        </subpart>
        <subpart id="5">
          <class id="5" limit="84" parent="4">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="1" />
            <room id="6" penalty="3" />
            <room id="1" penalty="3" />
            <room id="2" penalty="3" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="6" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="3">
      <config id="3">
        <subpart id="6">
          <class id="6" limit="23">
            <room id="2" penalty="0" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="6" />
          </class>
          <class id="7" limit="23">
            <room id="2" penalty="0" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="6" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="4">
      <config id="4">
        <subpart id="7">
          <class id="8" limit="15">
            <room id="4" penalty="0" />
            <room id="5" penalty="1" />
            <room id="6" penalty="2" />
            <room id="1" penalty="1" />
            <room id="2" penalty="7" />
            <room id="3" penalty="4" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
          </class>
          <class id="9" limit="15">
            <room id="4" penalty="0" />
            <room id="5" penalty="1" />
            <room id="6" penalty="2" />
            <room id="1" penalty="1" />
            <room id="2" penalty="7" />
            <room id="3" penalty="4" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
          </class>
          <class id="10" limit="15">
            <room id="4" penalty="0" />
            <room id="5" penalty="1" />
            <room id="6" penalty="2" />
            <room id="1" penalty="1" />
            <room id="2" penalty="7" />
            <room id="3" penalty="4" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
          </class>
        </subpart>
        <subpart id="8">
          <class id="11" limit="15" parent="8">
            <room id="2" penalty="0" />
            <room id="3" penalty="2" />
            <room id="4" penalty="4" />
            <room id="5" penalty="2" />
            <room id="6" penalty="6" />
            <room id="1" penalty="9" />
            <time days="1010000" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="1010000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="168" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="1010000" start="204" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0010100" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0010100" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0010100" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0010100" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0010100" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0010100" start="222" length="15" weeks="11111111111" penalty="0" />
          </class>
          <class id="12" limit="15" parent="9">
            <room id="2" penalty="0" />
            <room id="3" penalty="2" />
            <room id="4" penalty="4" />
            <room id="5" penalty="2" />
            <room id="6" penalty="6" />
            <room id="1" penalty="9" />
            <time days="1010000" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="1010000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="168" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="1010000" start="204" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0010100" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0010100" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0010100" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0010100" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0010100" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0010100" start="222" length="15" weeks="11111111111" penalty="0" />
          </class>
          <class id="13" limit="15" parent="10">
            <room id="2" penalty="0" />
            <room id="3" penalty="2" />
            <room id="4" penalty="4" />
            <room id="5" penalty="2" />
            <room id="6" penalty="6" />
            <room id="1" penalty="9" />
            <time days="1010000" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="1010000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="168" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="1010000" start="204" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0010100" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0010100" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0010100" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0010100" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0010100" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0010100" start="222" length="15" weeks="11111111111" penalty="0" />
          </class>
        </subpart>
        <subpart id="9">
          <class id="14" limit="3" parent="8">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="15" limit="3" parent="9">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="16" limit="3" parent="10">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="17" limit="3" parent="8">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="18" limit="3" parent="9">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="19" limit="3" parent="10">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="20" limit="3" parent="8">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="21" limit="3" parent="9">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="22" limit="3" parent="10">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="23" limit="3" parent="8">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="24" limit="3" parent="9">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="25" limit="3" parent="10">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="26" limit="3" parent="8">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="27" limit="3" parent="9">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="28" limit="3" parent="10">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="29" limit="3" parent="8">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="30" limit="3" parent="9">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="31" limit="3" parent="10">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="5" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="5">
      <config id="5">
        <subpart id="10">
          <class id="32" limit="36">
            <room id="3" penalty="0" />
            <room id="4" penalty="1" />
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="7" />
            <room id="2" penalty="10" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="28" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="0" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="6">
      <config id="6">
        <subpart id="11">
          <class id="33" limit="40">
            <room id="5" penalty="0" />
            <time days="1010000" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="1010000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="1010000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="1010000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
            <time days="0010100" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="132" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0010100" start="186" length="15" weeks="11111111111" penalty="49" />
            <time days="0010100" start="204" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="222" length="15" weeks="11111111111" penalty="6" />
          </class>
          <class id="34" limit="40">
            <room id="5" penalty="0" />
            <time days="1010000" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="1010000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="1010000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="1010000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
            <time days="0010100" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="132" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0010100" start="186" length="15" weeks="11111111111" penalty="49" />
            <time days="0010100" start="204" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="222" length="15" weeks="11111111111" penalty="6" />
          </class>
        </subpart>
        <subpart id="12">
          <class id="35" limit="10" room="false">
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
          </class>
          <class id="36" limit="10" room="false">
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
          </class>
          <class id="37" limit="10" room="false">
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
          </class>
          <class id="38" limit="10" room="false">
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
          </class>
          <class id="39" limit="10" room="false">
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
          </class>
          <class id="40" limit="10" room="false">
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
          </class>
          <class id="41" limit="10" room="false">
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
          </class>
          <class id="42" limit="10" room="false">
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="7">
      <config id="7">
        <subpart id="13">
          <class id="43" limit="120">
            <room id="1" penalty="0" />
            <room id="2" penalty="1" />
            <room id="3" penalty="0" />
            <room id="4" penalty="4" />
            <room id="5" penalty="1" />
            <room id="6" penalty="10" />
            <time days="0101000" start="96" length="15" weeks="00001000000" penalty="24" />
            <time days="0101000" start="96" length="15" weeks="00000000100" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="00001000000" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000000100" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="00001000000" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="00000000100" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="00001000000" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="00000000100" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="00001000000" penalty="1" />
            <time days="0101000" start="168" length="15" weeks="00000000100" penalty="0" />
            <time days="0101000" start="186" length="15" weeks="00001000000" penalty="24" />
            <time days="0101000" start="186" length="15" weeks="00000000100" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="00001000000" penalty="14" />
            <time days="0101000" start="204" length="15" weeks="00000000100" penalty="0" />
            <time days="0101000" start="222" length="15" weeks="00001000000" penalty="12" />
            <time days="0101000" start="222" length="15" weeks="00000000100" penalty="6" />
          </class>
        </subpart>
        <subpart id="14">
          <class id="44" limit="60" parent="43">
            <room id="1" penalty="0" />
            <room id="2" penalty="1" />
            <room id="3" penalty="3" />
            <time days="1010000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="1010000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="1010000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="1010000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="1010000" start="222" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0010100" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0010100" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0010100" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0010100" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
          <class id="45" limit="60" parent="43">
            <room id="1" penalty="0" />
            <room id="2" penalty="1" />
            <room id="3" penalty="3" />
            <time days="1010000" start="96" length="15" weeks="11111111111" penalty="24" />
            <time days="1010000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="1010000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="1010000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="1010000" start="222" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0010100" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0010100" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0010100" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0010100" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
        </subpart>
        <subpart id="15">
          <class id="46" limit="30" room="false">
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="0" />
          </class>
          <class id="47" limit="30" room="false">
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="0" />
          </class>
          <class id="48" limit="30" room="false">
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="0" />
          </class>
          <class id="49" limit="30" room="false">
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="51" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="0" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="8">
      <config id="8">
        <subpart id="16">
          <class id="50" limit="33" room="false">
            <time days="1010000" start="114" length="15" weeks="00000111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="00000111111" penalty="26" />
            <time days="1010000" start="168" length="15" weeks="00000111111" penalty="1" />
            <time days="1010000" start="186" length="15" weeks="00000111111" penalty="24" />
            <time days="1010000" start="204" length="15" weeks="00000111111" penalty="0" />
            <time days="1010000" start="222" length="15" weeks="00000111111" penalty="6" />
            <time days="0101000" start="96" length="15" weeks="00000111111" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000111111" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="00000111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="00000111111" penalty="1" />
            <time days="0010100" start="150" length="15" weeks="00000111111" penalty="0" />
            <time days="0010100" start="168" length="15" weeks="00000111111" penalty="1" />
            <time days="0010100" start="186" length="15" weeks="00000111111" penalty="0" />
            <time days="0010100" start="204" length="15" weeks="00000111111" penalty="14" />
          </class>
          <class id="51" limit="33" room="false">
            <time days="1010000" start="114" length="15" weeks="00000111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="00000111111" penalty="26" />
            <time days="1010000" start="168" length="15" weeks="00000111111" penalty="1" />
            <time days="1010000" start="186" length="15" weeks="00000111111" penalty="24" />
            <time days="1010000" start="204" length="15" weeks="00000111111" penalty="0" />
            <time days="1010000" start="222" length="15" weeks="00000111111" penalty="6" />
            <time days="0101000" start="96" length="15" weeks="00000111111" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000111111" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="00000111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="00000111111" penalty="1" />
            <time days="0010100" start="150" length="15" weeks="00000111111" penalty="0" />
            <time days="0010100" start="168" length="15" weeks="00000111111" penalty="1" />
            <time days="0010100" start="186" length="15" weeks="00000111111" penalty="0" />
            <time days="0010100" start="204" length="15" weeks="00000111111" penalty="14" />
          </class>
          <class id="52" limit="33" room="false">
            <time days="1010000" start="114" length="15" weeks="00000111111" penalty="0" />
            <time days="1010000" start="132" length="15" weeks="00000111111" penalty="26" />
            <time days="1010000" start="168" length="15" weeks="00000111111" penalty="1" />
            <time days="1010000" start="186" length="15" weeks="00000111111" penalty="24" />
            <time days="1010000" start="204" length="15" weeks="00000111111" penalty="0" />
            <time days="1010000" start="222" length="15" weeks="00000111111" penalty="6" />
            <time days="0101000" start="96" length="15" weeks="00000111111" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000111111" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="00000111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="00000111111" penalty="1" />
            <time days="0010100" start="150" length="15" weeks="00000111111" penalty="0" />
            <time days="0010100" start="168" length="15" weeks="00000111111" penalty="1" />
            <time days="0010100" start="186" length="15" weeks="00000111111" penalty="0" />
            <time days="0010100" start="204" length="15" weeks="00000111111" penalty="14" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="9">
      <config id="9">
        <subpart id="17">
          <class id="53" limit="35">
            <room id="2" penalty="0" />
            <room id="3" penalty="1" />
            <room id="4" penalty="1" />
            <room id="5" penalty="5" />
            <room id="6" penalty="8" />
            <room id="1" penalty="8" />
            <time days="1010000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="1010000" start="168" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="186" length="15" weeks="11111111111" penalty="49" />
            <time days="1010000" start="204" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0010100" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="204" length="15" weeks="11111111111" penalty="0" />
          </class>
          <class id="54" limit="35">
            <room id="2" penalty="0" />
            <room id="3" penalty="1" />
            <room id="4" penalty="1" />
            <room id="5" penalty="5" />
            <room id="6" penalty="8" />
            <room id="1" penalty="8" />
            <time days="1010000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="1010000" start="168" length="15" weeks="11111111111" penalty="0" />
            <time days="1010000" start="186" length="15" weeks="11111111111" penalty="49" />
            <time days="1010000" start="204" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="6" />
            <time days="0010100" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="186" length="15" weeks="11111111111" penalty="0" />
            <time days="0010100" start="204" length="15" weeks="11111111111" penalty="0" />
          </class>
        </subpart>
        <subpart id="18">
          <class id="55" limit="18" parent="53">
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="4" />
            <room id="2" penalty="2" />
            <room id="3" penalty="8" />
            <room id="4" penalty="3" />
            <time days="0101000" start="96" length="15" weeks="00000001000" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000001000" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="00000001000" penalty="26" />
            <time days="0101000" start="132" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="00000001000" penalty="1" />
            <time days="0101000" start="204" length="15" weeks="00000001000" penalty="14" />
            <time days="0101000" start="204" length="15" weeks="00000000001" penalty="14" />
          </class>
          <class id="56" limit="18" parent="54">
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="4" />
            <room id="2" penalty="2" />
            <room id="3" penalty="8" />
            <room id="4" penalty="3" />
            <time days="0101000" start="96" length="15" weeks="00000001000" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000001000" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="00000001000" penalty="26" />
            <time days="0101000" start="132" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="00000001000" penalty="1" />
            <time days="0101000" start="204" length="15" weeks="00000001000" penalty="14" />
            <time days="0101000" start="204" length="15" weeks="00000000001" penalty="14" />
          </class>
          <class id="57" limit="18" parent="53">
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="4" />
            <room id="2" penalty="2" />
            <room id="3" penalty="8" />
            <room id="4" penalty="3" />
            <time days="0101000" start="96" length="15" weeks="00000001000" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000001000" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="00000001000" penalty="26" />
            <time days="0101000" start="132" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="00000001000" penalty="1" />
            <time days="0101000" start="204" length="15" weeks="00000001000" penalty="14" />
            <time days="0101000" start="204" length="15" weeks="00000000001" penalty="14" />
          </class>
          <class id="58" limit="18" parent="54">
            <room id="5" penalty="0" />
            <room id="6" penalty="1" />
            <room id="1" penalty="4" />
            <room id="2" penalty="2" />
            <room id="3" penalty="8" />
            <room id="4" penalty="3" />
            <time days="0101000" start="96" length="15" weeks="00000001000" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000001000" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="00000001000" penalty="26" />
            <time days="0101000" start="132" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="150" length="15" weeks="00000000001" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="00000001000" penalty="1" />
            <time days="0101000" start="204" length="15" weeks="00000001000" penalty="14" />
            <time days="0101000" start="204" length="15" weeks="00000000001" penalty="14" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="10">
      <config id="10">
        <subpart id="19">
          <class id="59" limit="30">
            <room id="1" penalty="0" />
            <room id="2" penalty="3" />
            <room id="3" penalty="2" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="12" />
          </class>
        </subpart>
      </config>
    </course>
    <course id="11">
      <config id="11">
        <subpart id="20">
          <class id="60" limit="90">
            <room id="4" penalty="0" />
            <room id="5" penalty="1" />
            <room id="6" penalty="1" />
            <room id="1" penalty="4" />
            <room id="2" penalty="4" />
            <room id="3" penalty="7" />
            <time days="0101000" start="96" length="15" weeks="11111111111" penalty="49" />
            <time days="0101000" start="114" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="132" length="15" weeks="11111111111" penalty="26" />
            <time days="0101000" start="150" length="15" weeks="11111111111" penalty="0" />
            <time days="0101000" start="168" length="15" weeks="11111111111" penalty="1" />
            <time days="0101000" start="186" length="15" weeks="11111111111" penalty="24" />
            <time days="0101000" start="204" length="15" weeks="11111111111" penalty="14" />
            <time days="0101000" start="222" length="15" weeks="11111111111" penalty="6" />
          </class>
        </subpart>
      </config>
    </course>
  </courses>
  <distributions>
    <distribution type="SameAttendees" required="true">
      <class id="54" />
      <class id="51" />
      <class id="32" />
      <class id="48" />
      <class id="44" />
      <class id="52" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="2" />
      <class id="29" />
      <class id="20" />
      <class id="5" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="26" />
      <class id="35" />
      <class id="37" />
      <class id="32" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="52" />
      <class id="46" />
      <class id="49" />
      <class id="30" />
      <class id="45" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="20" />
      <class id="36" />
      <class id="43" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="11" />
      <class id="57" />
      <class id="60" />
      <class id="52" />
      <class id="51" />
      <class id="48" />
      <class id="42" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="38" />
      <class id="20" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="32" />
      <class id="21" />
      <class id="30" />
      <class id="28" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="50" />
      <class id="58" />
      <class id="12" />
      <class id="18" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="23" />
      <class id="31" />
      <class id="26" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="12" />
      <class id="4" />
      <class id="7" />
      <class id="17" />
      <class id="18" />
      <class id="9" />
      <class id="14" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="27" />
      <class id="29" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="59" />
      <class id="50" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="54" />
      <class id="45" />
      <class id="57" />
      <class id="40" />
      <class id="48" />
      <class id="59" />
      <class id="51" />
      <class id="53" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="20" />
      <class id="22" />
      <class id="60" />
      <class id="59" />
      <class id="21" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="27" />
      <class id="31" />
      <class id="15" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="22" />
      <class id="8" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="30" />
      <class id="10" />
      <class id="2" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="6" />
      <class id="22" />
      <class id="7" />
      <class id="58" />
      <class id="14" />
      <class id="13" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="17" />
      <class id="6" />
      <class id="2" />
      <class id="56" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="11" />
      <class id="37" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="41" />
      <class id="28" />
      <class id="53" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="4" />
      <class id="29" />
      <class id="12" />
      <class id="19" />
      <class id="26" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="58" />
      <class id="42" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="1" />
      <class id="3" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="4" />
      <class id="5" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="8" />
      <class id="11" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="9" />
      <class id="12" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="8" />
      <class id="14" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="9" />
      <class id="15" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="10" />
      <class id="16" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="8" />
      <class id="17" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="9" />
      <class id="18" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="8" />
      <class id="20" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="9" />
      <class id="21" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="10" />
      <class id="22" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="8" />
      <class id="23" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="9" />
      <class id="24" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="10" />
      <class id="25" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="8" />
      <class id="26" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="9" />
      <class id="27" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="10" />
      <class id="28" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="8" />
      <class id="29" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="9" />
      <class id="30" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="43" />
      <class id="44" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="43" />
      <class id="45" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="53" />
      <class id="55" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="54" />
      <class id="56" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="53" />
      <class id="57" />
    </distribution>
    <distribution type="SameAttendees" required="true">
      <class id="54" />
      <class id="58" />
    </distribution>
    <distribution type="DifferentWeeks" penalty="8">
      <class id="42" />
      <class id="43" />
    </distribution>
    <distribution type="MaxDayLoad(72)" penalty="1">
      <class id="10" />
      <class id="16" />
    </distribution>
    <distribution type="SameDays" required="true">
      <class id="27" />
      <class id="31" />
      <class id="15" />
    </distribution>
    <distribution type="SameDays" required="true">
      <class id="6" />
      <class id="22" />
      <class id="7" />
      <class id="58" />
      <class id="14" />
      <class id="13" />
    </distribution>
    <distribution type="SameRoom" penalty="2">
      <class id="19" />
      <class id="20" />
      <class id="21" />
    </distribution>
    <distribution type="SameStart" required="true">
      <class id="52" />
      <class id="53" />
    </distribution>
    <distribution type="MaxDayLoad(72)" penalty="1">
      <class id="41" />
      <class id="28" />
      <class id="53" />
    </distribution>
    <distribution type="SameRoom" penalty="1">
      <class id="58" />
      <class id="42" />
    </distribution>
    <distribution type="SameTime" penalty="4">
      <class id="1" />
      <class id="2" />
    </distribution>
  </distributions>
  <students>
    <student id="1">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="2">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="3">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="4">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="5">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="6">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="7">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="8">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="9">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="10">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="11">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="12">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="13">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="14">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="15">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="16">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="17">
      <course id="1" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
      <course id="4" />
    </student>
    <student id="18">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="19">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="20">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="21">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="22">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="23">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="24">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="25">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="26">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="27">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="28">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="29">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="30">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="31">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="32">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="33">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="34">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="35">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="36">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="37">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="38">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="39">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="40">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="41">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="42">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="43">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="44">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="45">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="46">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="47">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="48">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="49">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="50">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="51">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="52">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="53">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="54">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="55">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="56">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="57">
      <course id="3" />
      <course id="2" />
      <course id="8" />
      <course id="11" />
      <course id="7" />
      <course id="9" />
    </student>
    <student id="58">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="59">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="60">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="61">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="62">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="63">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="64">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="65">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="66">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="67">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="68">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="69">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="70">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="71">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="72">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="73">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="74">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="75">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="76">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="77">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="78">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="79">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="80">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="81">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="82">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="83">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="84">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="85">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="86">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="87">
      <course id="7" />
      <course id="10" />
      <course id="8" />
      <course id="5" />
      <course id="9" />
      <course id="6" />
    </student>
    <student id="88">
      <course id="3" />
      <course id="11" />
      <course id="5" />
      <course id="1" />
      <course id="6" />
      <course id="7" />
    </student>
    <student id="89">
      <course id="3" />
      <course id="11" />
      <course id="5" />
      <course id="1" />
      <course id="6" />
      <course id="7" />
    </student>
    <student id="90">
      <course id="3" />
      <course id="11" />
      <course id="5" />
      <course id="1" />
      <course id="6" />
      <course id="7" />
    </student>
    <student id="91">
      <course id="3" />
      <course id="11" />
      <course id="5" />
      <course id="1" />
      <course id="6" />
      <course id="7" />
    </student>
    <student id="92">
      <course id="3" />
      <course id="11" />
      <course id="5" />
      <course id="1" />
      <course id="6" />
      <course id="7" />
    </student>
    <student id="93">
      <course id="3" />
      <course id="11" />
      <course id="5" />
      <course id="1" />
      <course id="6" />
      <course id="7" />
    </student>
    <student id="94">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="95">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="96">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="97">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="98">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="99">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="100">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="101">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="102">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="103">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="104">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="105">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="106">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="107">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="108">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="109">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="110">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="111">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="112">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="113">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="114">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="115">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="116">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="117">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="118">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="119">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
    <student id="120">
      <course id="4" />
      <course id="8" />
      <course id="7" />
      <course id="6" />
      <course id="2" />
      <course id="11" />
    </student>
  </students>
</problem>
