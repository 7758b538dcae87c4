"""What Datumwise is measured against."""
