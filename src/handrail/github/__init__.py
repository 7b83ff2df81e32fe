"""Handrail in GitHub Actions: the check on a pull request, and the nightly workflow."""
