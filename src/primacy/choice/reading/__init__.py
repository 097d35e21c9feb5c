"""The steps from a lab's files to `Trials`. `primacy.choice.reading.reader` puts them in order."""
