"""The part of jaxrepro that runs inside the program under test."""
