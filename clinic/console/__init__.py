"""The therapist's pages. They show and ask; every rule lives outside this package."""
