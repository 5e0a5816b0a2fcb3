"""What a run is given: a scenario, settings, and a strategy's own words for what it does."""
