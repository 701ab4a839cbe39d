"""Brings what earlier formats stored up to the present one, after an upgrade or a restore."""
