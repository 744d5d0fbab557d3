"""It worked on one release and not on another: the symptom, the line, the side and the cure."""
