"""The statistics of a study, from its tables alone. `results.analyze` runs them all."""

# Here, so that a command can offer them before it loads the rest.
METHODS = ("recommended", "published")
