"""Evaluates a model under edge masks: record once, slice by rows, replay for many targets.

record -> masking (with identity) -> lower (with rules) -> slicing -> program; `engine` proves the
result against the real model and falls back on `general`. See docs/architecture.md.
"""
