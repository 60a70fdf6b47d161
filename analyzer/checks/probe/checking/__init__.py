"""The probe's side of `check`. `tasks` holds what the tool calls."""
