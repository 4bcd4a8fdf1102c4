"""Finding the header and the data among a file's rows."""
