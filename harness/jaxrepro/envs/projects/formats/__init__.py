"""One reader for each format in which people keep a list of packages. Each gives a `Listing`."""
