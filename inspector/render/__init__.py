"""Records to HTML, CSV and JSON, for the pages and the command line alike."""
