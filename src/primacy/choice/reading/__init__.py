"""The steps from a lab's files to `Trials`. `primacy.choice.reader` puts them in order."""
