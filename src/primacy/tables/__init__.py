"""The one reader of tabular files, for trial data and score tables alike. Not public."""
