"""What responses show: accuracy, confusions, band importance and likeness to listeners."""
