"""The probe's side of `tests`. Exported tests hold a copy of `records` and `decorators`."""
