"""Make an old timetable valid under a changed term, with the least change. See docs/timetable-changes.md.

This is the minimal perturbation problem of Müller, Rudová and Barták, "Minimal perturbation problem in course
timetabling" (PATAT 2004). `repair` is the way in. Three words are used throughout:

- A class's *home* is the time and room that the old timetable gives it, if the class may still have them. A
  new class has no home, and neither has one whose room is closed.
- A class is *away* if it has a home and is not there. A class that has lost its home moves in any case, so
  the fewest moves are the fewest classes away.
- The *score* of a timetable counts its unplaced classes, and below them those that are away.
"""
