"""One module a study, each with `page(result) -> Page`."""
