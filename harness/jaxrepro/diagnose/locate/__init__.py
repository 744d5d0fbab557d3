"""Find the release, the package and the commit at which a symptom comes or goes."""
