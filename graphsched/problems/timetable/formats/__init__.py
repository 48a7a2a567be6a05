"""Instances and timetables as files."""
