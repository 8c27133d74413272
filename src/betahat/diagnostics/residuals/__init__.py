"""What several checks gather from the residuals."""
