"""Read and write timetabling instances and timetables: ITC 2019 XML, tables, a page and a calendar."""
