"""Tests of the driver's arithmetic and verdicts, on invented figures."""
