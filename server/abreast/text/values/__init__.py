"""Keeps the value of each number, with its unit, its currency and its half of the day.

`SourceValues` reads the values in a segment's source, and shows the model forms that it copies reliably.
`TargetValues` reads the translation with the same parser, and repairs a value that differs from the source's.
For the languages that they cannot read, `ValueChecker` uses `TargetFigures`, which compares digits alone.
"""
