"""From labelled photographs to an atlas."""
