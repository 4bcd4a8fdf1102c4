"""A tree's validation report: one HTML file that needs neither the service nor a network."""
