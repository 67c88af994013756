"""Small inputs to try the commands on."""
