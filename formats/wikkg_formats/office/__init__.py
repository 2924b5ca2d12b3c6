"""What the readers of Office's and OpenDocument's files share."""
