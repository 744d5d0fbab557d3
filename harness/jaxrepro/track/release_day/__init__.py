"""What a new release breaks: finding it out, and keeping the report."""
