"""Gathers a library's own tests, scripts and documentation. Start reading at `places.locate`."""
